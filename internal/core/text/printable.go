package text

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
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
		text = strings.TrimLeft(text[end:], " \t\n\r")
		if text != "" && out.Len() > 0 {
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

// PrintableJSON escapes in encoded JSON what Printable would escape, and keeps its meaning.
func PrintableJSON(text []byte) []byte {
	for _, command := range loggingCommands {
		text = bytes.ReplaceAll(text, []byte(command), []byte(`\u0023`+command[1:]))
	}
	var escaped []byte
	for {
		// The encoder has dealt with all below DEL, and nothing above it stands outside a string.
		at := bytes.IndexFunc(text, func(r rune) bool { return r >= 0x7f && needsEscape(r) })
		if at < 0 {
			return append(escaped, text...)
		}
		r, size := utf8.DecodeRune(text[at:])
		escaped = append(escaped, text[:at]...)
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		text = text[at+size:]
	}
}
