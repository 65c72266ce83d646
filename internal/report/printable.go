package report

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable makes text safe to print on one line. Each run of white space that holds a line break or tab
// becomes one space. Control characters, invalid UTF-8 and characters that hide or reorder text are
// written as Go escapes, and so is the start of a CI runner's logging command.
func Printable(text string) string {
	for _, command := range loggingCommands {
		text = strings.ReplaceAll(text, command, `\x23`+command[1:])
	}
	if !strings.ContainsFunc(text, needsEscape) {
		return text
	}
	var out strings.Builder
	for {
		end := strings.IndexAny(text, "\t\n\r")
		if end < 0 {
			return out.String() + escape(text)
		}
		out.WriteString(escape(strings.TrimRight(text[:end], " ")))
		if text = strings.TrimLeft(text[end:], " \t\n\r"); text != "" && out.Len() > 0 {
			out.WriteByte(' ')
		}
	}
}

// GitHub Actions and Azure Pipelines obey these anywhere in a line of output.
var loggingCommands = []string{"##[", "##vso["}

func needsEscape(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }

func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if needsEscape(r) {
			quoted := strconv.QuoteRuneToASCII(r)
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
