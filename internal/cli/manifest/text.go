package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Extent is where in its file a document stands, for a program that edits it.
type Extent struct {
	// Start and End are the offsets of the YAML document or JSON value in the file's normalized text.
	Start, End int
	JSON       bool
}

// Extent returns where the document stands, and the way to it within a List.
func (o Origin) Extent() (_ Extent, item fieldpath.Pointer) {
	return Extent{o.part.start, o.part.end, o.part.syntax == jsonSyntax}, o.item
}

// Normalized returns the text of the document's file as it was reviewed. It fails if content, read since, is another.
func (o Origin) Normalized(content string) (string, error) {
	reviewed, err := o.part.file.load()
	if err != nil {
		return "", err
	}
	current, err := read(o.File(), strings.NewReader(content), int64(len(content)))
	if err != nil {
		return "", err
	}
	if current.text != reviewed.text {
		return "", fmt.Errorf("%s changed while it was being read", o.File())
	}
	return current.text, nil
}

// Values returns what kubectl reads from a text that could stand at the extent.
func (e Extent) Values(text string) (any, error) {
	normalized, err := read("the text", strings.NewReader(text), int64(len(text)))
	if err != nil {
		return nil, err
	}
	result := parse(normalized.text, e.syntax())
	values, broken := new(jsonValues).convert(result.value)
	if broken = cmp.Or(broken, result.fault); broken != nil && !broken.tolerated {
		return nil, errors.New(broken.message)
	}
	return values, nil
}

// Tree returns the syntax tree of a text that could stand at the extent.
func (e Extent) Tree(text string) (*yaml.Node, error) {
	normalized, err := read("the text", strings.NewReader(text), int64(len(text)))
	if err != nil {
		return nil, err
	}
	if e.JSON {
		return treeOfJSON(normalized.text)
	}
	return treeOfYAML(normalized.text)
}

func (e Extent) syntax() syntax {
	if e.JSON {
		return jsonSyntax
	}
	return yamlSyntax
}

// KeyOf returns the key that a node of a syntax tree stands for, or false for a merge key.
func KeyOf(node *yaml.Node) (string, bool) { return keyName(node), !isMerge(node) }
