package manifest

import (
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// newJSONDecoder takes what kubectl takes: repeated keys, and halves of surrogate pairs.
func newJSONDecoder(text string) *jsontext.Decoder {
	return jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// treeOfJSON returns the syntax tree of a JSON value. The YAML library cannot: it refuses some of JSON's
// escapes, and long keys.
func treeOfJSON(text string) (*yaml.Node, error) {
	tree := jsonTree{decoder: newJSONDecoder(text), text: text, line: 1, column: 1}
	return tree.value()
}

// jsonTree makes a node of each of the decoder's tokens.
type jsonTree struct {
	decoder *jsontext.Decoder
	text    string
	// The place of the latest node.
	offset, line, column int
}

func (t *jsonTree) value() (*yaml.Node, error) {
	t.advance()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: t.line, Column: t.column}
	token, err := t.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		node.Kind = yaml.MappingNode
		return node, t.readContent(node, '}')
	case '[':
		node.Kind = yaml.SequenceNode
		return node, t.readContent(node, ']')
	case '"':
		node.Style, node.Value = yaml.DoubleQuotedStyle, token.String()
	default:
		node.Value = token.String()
	}
	return node, nil
}

func (t *jsonTree) readContent(node *yaml.Node, end jsontext.Kind) error {
	for t.decoder.PeekKind() != end {
		child, err := t.value()
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	_, err := t.decoder.ReadToken()
	return err
}

// advance moves the place to the start of the next token. The decoder tells only where the last one ended.
func (t *jsonTree) advance() {
	start := len(t.text) - len(strings.TrimLeft(t.text[t.decoder.InputOffset():], " \t\n,:"))
	passed := t.text[t.offset:start]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		t.line, t.column, passed = t.line+strings.Count(passed, "\n"), 1, passed[last+1:]
	}
	t.offset, t.column = start, t.column+utf8.RuneCountInString(passed)
}
