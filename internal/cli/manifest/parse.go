package manifest

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	kjson "sigs.k8s.io/json"
)

// parsed is what kubectl's parsers make of a part's text.
type parsed struct {
	// value is nil if the text is empty or broken.
	value any
	// mayRepeatKeys is set if a map got a key twice, which a merge key does by design.
	mayRepeatKeys bool
	// fault does not keep value from being used if it is tolerated.
	fault *fault
	// wellFormed is set if the syntax is sound, whatever is wrong with the values.
	wellFormed bool
}

func parse(text string, syntax syntax) parsed {
	if tooLarge := oversized(text); tooLarge != nil {
		return parsed{fault: tooLarge}
	}
	switch syntax {
	case jsonSyntax:
		return parseJSON(text)
	case badSeparator:
		return parsed{fault: newFault("separator", "kubectl allows only a comment after "+separator).with("start the document on the next line")}
	default:
		return parseYAML(text)
	}
}

func parseJSON(text string) parsed {
	var value any
	repeated, err := kjson.UnmarshalStrict([]byte(text), &value, kjson.DisallowDuplicateFields)
	if err != nil {
		// The syntax was checked when the file was split, so this is a number out of range.
		return parsed{fault: newFault("value", "kubectl cannot read a value: "+err.Error()), wellFormed: true}
	}
	return parsed{value: value, mayRepeatKeys: len(repeated) > 0, wellFormed: true}
}

func parseYAML(text string) parsed {
	if tooLarge := oversizedAliases(text); tooLarge != nil {
		return parsed{fault: tooLarge}
	}
	decoder := yamlv2.NewDecoder(strings.NewReader(text))
	decoder.SetStrict(true)
	var document yamlDocument
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return parsed{wellFormed: true}
	} else if err != nil {
		return parsed{fault: syntaxFault(text, err)}
	}

	result := parsed{wellFormed: true}
	_, result.mayRepeatKeys = errors.AsType[*yamlv2.TypeError](document.err)
	if result.mayRepeatKeys {
		// The strict decoder keeps the first of a repeated key, and kubectl the last.
		document.value = nil
		document.err = yamlv2.Unmarshal([]byte(text), &document.value)
	}
	if document.err != nil {
		return parsed{fault: valueFault(document.err), wellFormed: true}
	}
	result.value = document.value
	if err := decoder.Decode(&struct{}{}); !errors.Is(err, io.EOF) {
		result.fault = textAfterEnd(err)
	}
	return result
}

// yamlDocument tells an error in the values from one in the syntax, which keeps UnmarshalYAML from being called.
type yamlDocument struct {
	value any
	err   error
}

func (d *yamlDocument) UnmarshalYAML(decode func(any) error) error {
	d.err = decode(&d.value)
	return nil
}

func syntaxFault(text string, err error) *fault {
	line, cause := splitError(err)
	if strings.HasPrefix(cause, "exceeded max depth") {
		return tooDeep().onLine(line, 0)
	}
	language := "YAML"
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		language = "JSON or YAML"
	}
	return newFault("syntax", "this is not valid "+language+": "+cause).onLine(line, 0).with(helpByCause[cause])
}

// helpByCause explains the library's messages that a reader cannot act on.
var helpByCause = map[string]string{
	"found character that cannot start any token": "indent with spaces and not tabs, and quote a value that starts with a backtick, @ or %",
	"control characters are not allowed":          "save the file as UTF-8 text",
}

func valueFault(err error) *fault {
	_, cause := splitError(err)
	// The library's message prints the key as a Go value.
	if strings.HasPrefix(cause, "invalid map key") {
		return newFault("key", "a map key must be a string")
	}
	return newFault("value", "kubectl cannot read a value: "+cause)
}

func textAfterEnd(err error) *fault {
	ignored := newFault("end", "kubectl ignores the text that follows this document's end")
	if err != nil {
		ignored.line, _ = splitError(err)
	}
	return ignored.with("indent the whole document alike, or put " + separator + " before the next one").tolerate()
}

// The YAML library counts the lines of these errors from 0, and of all others from 1.
var parserErrors = []string{
	"did not find expected key", "did not find expected '-' indicator", "did not find expected node content",
	"did not find expected ',' or ']'", "did not find expected ',' or '}'", "did not find expected <document start>",
}

// splitError takes apart the YAML library's "yaml: line 3: cause".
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
