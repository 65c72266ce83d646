package cli

import (
	"bytes"
	"maps"
	"slices"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/crdguard/crdguard/internal/core/text"
)

// printableYAML writes an object with all escaped that -o json would escape.
func printableYAML(object map[string]any) ([]byte, error) {
	// kubectl's YAML library quotes just what kubectl would otherwise misread.
	plain, err := yamlv2.Marshal(object)
	if err != nil || bytes.Equal(text.PrintableJSON(plain), plain) {
		return plain, err
	}
	// That library cannot be made to quote a string, and only in double quotes does YAML have JSON's escapes.
	root, err := quotedTree(object)
	if err != nil {
		return nil, err
	}
	var quoted bytes.Buffer
	encoder := yaml.NewEncoder(&quoted)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	return text.PrintableJSON(quoted.Bytes()), nil
}

// quotedTree returns the syntax tree of a value, in which a string is either safe as it is or in double quotes.
func quotedTree(value any) (*yaml.Node, error) {
	node := new(yaml.Node)
	var children []any
	switch value := value.(type) {
	case map[string]any:
		node.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			children = append(children, key, value[key])
		}
	case []any:
		node.Kind, children = yaml.SequenceNode, value
	case string:
		node.Kind, node.Tag, node.Value = yaml.ScalarNode, "!!str", value
		plain, err := yamlv2.Marshal(value)
		if string(text.PrintableJSON(plain)) != value+"\n" {
			node.Style = yaml.DoubleQuotedStyle
		}
		return node, err
	default:
		return node, node.Encode(value)
	}
	for _, child := range children {
		childNode, err := quotedTree(child)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, childNode)
	}
	return node, nil
}
