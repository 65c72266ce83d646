package manifest

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

// The YAML library counts the lines of these errors from 0, and of all others from 1.
var parserErrors = []string{
	"did not find expected key", "did not find expected '-' indicator", "did not find expected node content",
	"did not find expected ',' or ']'", "did not find expected ',' or '}'", "did not find expected <document start>",
}

func syntaxFault(text string, err error) *fault {
	if strings.Contains(text, "\x00") {
		return faultAt(nil, "the file holds NUL bytes, so it is binary or UTF-16 without a byte-order mark").with("save it as UTF-8")
	}
	// kubectl's version of the library names the line of the fault, and ours the line where its block starts.
	if kubectls := yamlv2.Unmarshal([]byte(text), &struct{}{}); kubectls != nil {
		if _, mistyped := errors.AsType[*yamlv2.TypeError](kubectls); !mistyped {
			err = kubectls
		}
	}
	line, cause := splitError(err)
	if strings.HasPrefix(cause, "exceeded max depth") {
		return tooDeep(&yaml.Node{Line: line})
	}
	broken := faultAt(nil, "this is not valid YAML: %s", cause)
	broken.line = line
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		// Tabs are fine in JSON, so no slip is blamed.
		broken.message = "this is not valid JSON or YAML: " + cause
		return broken
	}
	return asSlip(text, broken)
}

// slips are what editors and pasting leave in a file, and the library's messages do not name.
var slips = []struct {
	pattern     func() *regexp.Regexp
	cause, help string
}{
	{lazily(`^ *\t`), "a tab indents this line", "indent with spaces"},
	{lazily(`(^ *|[:-])\x{a0}`), "a no-break space stands for a space", "type an ordinary space"},
	{lazily("^```"), "this is a Markdown code fence", "remove the line"},
	{lazily(`^\s*/[/*]`), "neither YAML nor JSON has this kind of comment", "remove it, or start it with # in YAML"},
}

// asSlip names the cause of a syntax error if a slip stands on its line or just before.
func asSlip(text string, broken *fault) *fault {
	for number := broken.line; number >= max(broken.line-2, 1); number-- {
		line := lineOf(text, number)
		for _, slip := range slips {
			if slip.pattern().MatchString(line) {
				return &fault{line: number, message: slip.cause, help: slip.help}
			}
		}
	}
	return broken
}

func splitError(err error) (line int, cause string) {
	cause = strings.TrimPrefix(err.Error(), "yaml: ")
	number, rest, _ := strings.Cut(strings.TrimPrefix(cause, "line "), ": ")
	line, err = strconv.Atoi(number)
	if err != nil {
		return 1, cause
	}
	if slices.Contains(parserErrors, rest) {
		line++
	}
	return line, rest
}

func lineOf(text string, number int) string {
	for line := range strings.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return ""
}

// templateAction matches a Go template's action where YAML expects a key or a value.
var templateAction = lazily(`(?m)^(?:[ \t]*|[^"'#\n]*?[:-] [^"'#\n]*?)(\{\{[^\n]*)`)

var helmWords = []string{".Values", ".Release", ".Chart", ".Capabilities", ".Files", "include ", "toYaml "}

// asTemplate explains why a document is broken, if the cause is that it is a template. Sound manifests carry
// templates in their strings too, so an action counts only on the broken line or with one of Helm's words.
func asTemplate(text string, broken *fault) *fault {
	if !strings.Contains(text, "{{") {
		return broken
	}
	line, counted := 1, 0
	for _, match := range templateAction().FindAllStringSubmatchIndex(text, -1) {
		line += strings.Count(text[counted:match[0]], "\n")
		counted = match[0]
		action, atMargin := text[match[2]:match[3]], match[2] == match[0]
		if line == broken.line || atMargin || slices.ContainsFunc(helmWords, func(word string) bool { return strings.Contains(action, word) }) {
			return &fault{
				line: line, column: len([]rune(text[match[0]:match[2]])) + 1,
				message: "this is an unrendered Helm template",
				help:    "render it first: helm template CHART --include-crds | crdguard check -",
			}
		}
	}
	return broken
}

// lazily keeps a pattern that only errors need out of the program's start.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
