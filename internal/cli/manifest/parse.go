package manifest

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parse returns the syntax tree of a part's text, which is nil if it is empty or broken.
func parse(text string, syntax syntax) (*yaml.Node, *fault) {
	if tooLarge := oversized(text); tooLarge != nil {
		return nil, tooLarge
	}
	switch syntax {
	case jsonSyntax:
		return parseJSON(text)
	case badSeparator:
		return nil, faultAt(nil, "kubectl allows only a comment after %s", separator).with("start the document on the next line")
	default:
		return parseYAML(text)
	}
}

func parseYAML(text string) (*yaml.Node, *fault) {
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

// Syntax returns the syntax tree, with its comments, of a file that is one document. It is nil if the file is empty.
func (f *File) Syntax() (*yaml.Node, error) {
	loaded, err := f.load()
	if err != nil {
		return nil, err
	}
	root, broken := parse(loaded.text, yamlSyntax)
	if broken != nil {
		return nil, fmt.Errorf("%s:%d: %s", f.Name, broken.line, broken.message)
	}
	return root, nil
}
