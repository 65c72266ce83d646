package manifest

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

// parse returns the syntax tree of a part's text, which is nil if it is empty or broken.
// The tree may live in the scanner's memory, and so lasts only until the scanner is used again.
func parse(text string, syntax syntax, scan *scanner) (*yaml.Node, *fault) {
	if tooLarge := oversized(text); tooLarge != nil {
		return nil, tooLarge
	}
	switch syntax {
	case jsonSyntax:
		return scan.json(text), nil
	case badSeparator:
		return nil, faultAt(nil, "kubectl allows only a comment after %s", separator).with("start the document on the next line")
	case yamlSyntax:
		if root := scan.yaml(text); root != nil {
			return root, nil
		}
	}
	return parseAnyYAML(text)
}

func parseAnyYAML(text string) (*yaml.Node, *fault) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document, next yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxFault(text, err)
	}
	root := document.Content[0]
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) {
		ignored := faultAt(nil, "kubectl ignores the text that follows this document's end")
		if err != nil {
			ignored.line, _ = splitError(err)
		}
		return root, ignored.with("indent the whole document alike, or put " + separator + " before the next one").tolerate()
	}
	return root, nil
}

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
var slips = []struct{ pattern, cause, help string }{
	{`^ *\t`, "a tab indents this line", "indent with spaces"},
	{`(^ *|[:-])\x{a0}`, "a no-break space stands for a space", "type an ordinary space"},
	{"^```", "this is a Markdown code fence", "remove the line"},
	{`^\s*/[/*]`, "neither YAML nor JSON has this kind of comment", "remove it, or start it with # in YAML"},
}

// asSlip names the cause of a syntax error if a slip stands on its line or just before.
func asSlip(text string, broken *fault) *fault {
	for number := broken.line; number >= max(broken.line-2, 1); number-- {
		line := lineOf(text, number)
		for _, slip := range slips {
			if regexp.MustCompile(slip.pattern).MatchString(line) {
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
var templateAction = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:[ \t]*|[^"'#\n]*?[:-] [^"'#\n]*?)(\{\{[^\n]*)`)
})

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

// Syntax returns the syntax tree, with its comments, of a file that is one document. It is nil if the file is empty.
func (f *File) Syntax() (*yaml.Node, error) {
	loaded, err := f.load()
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	broken := oversized(loaded.text)
	if broken == nil {
		root, broken = parseAnyYAML(loaded.text)
	}
	if broken != nil {
		return nil, &Problem{Position: Position{File: f.Name, Line: broken.line}, Message: broken.message}
	}
	return root, nil
}
