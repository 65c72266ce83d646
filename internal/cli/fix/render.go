package fix

import (
	"bytes"
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdguard/crdguard/internal/core/text"
)

// habits are how a document is laid out, for new text to follow.
type habits struct {
	// indent is the white space of one level.
	indent string
	// indentsLists is set if the dashes of a list stand further right than its key.
	indentsLists bool
}

// habitsOf reads the habits off the CRD's first nested map, and its first list.
func habitsOf(l layout, root *yaml.Node) habits {
	h := habits{indent: "  "}
	var sawMap, sawList bool
	for pending := []*yaml.Node{root}; len(pending) > 0 && (!sawMap || !sawList && !l.json); pending = pending[1:] {
		n := pending[0]
		pending = append(pending, n.Content...)
		for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			key, value := n.Content[i], n.Content[i+1]
			if len(value.Content) == 0 || value.Content[0].Line == key.Line || value.Anchor != "" {
				continue
			}
			outer, inner := l.indentation(l.start(key)), l.indentation(l.start(value.Content[0]))
			if value.Kind == yaml.MappingNode && !sawMap && len(inner) > len(outer) {
				sawMap, h.indent = true, inner[len(outer):]
			} else if value.Kind == yaml.SequenceNode && !sawList {
				sawList, h.indentsLists = true, value.Column > key.Column
			}
		}
	}
	return h
}

// block writes a value on lines of its own: as block YAML, or as indented JSON.
func (e *editor) block(value any) string {
	if !e.json {
		return e.yaml(value, 0)
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(text.ShowWhole(value)), "", e.indent) // What was just encoded is valid.
	return indented.String()
}

// inline writes a value on one line. A string gets the quotes of the style if it can.
func (e *editor) inline(value any, style yaml.Style, inFlow bool) string {
	if e.json {
		return text.ShowWhole(value)
	}
	switch typed := value.(type) {
	case map[string]any, []any:
		return e.yaml(value, yaml.FlowStyle)
	case string:
		style &= yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle
		// A rule's own quotes read better between double ones than doubled.
		isQuoted := style != 0 || inFlow || e.yaml(value, 0) != typed
		if strings.Contains(typed, "\n") || isQuoted && style == 0 && strings.Contains(typed, "'") {
			style = yaml.DoubleQuotedStyle
		}
		if style != 0 {
			return e.yaml(value, style)
		}
	}
	if inFlow {
		return unbracketed(e.yaml([]any{value}, yaml.FlowStyle))
	}
	return e.yaml(value, 0)
}

func unbracketed(collection string) string { return collection[1 : len(collection)-1] }

// yaml leaves errors to the comparison that follows every edit.
func (e *editor) yaml(value any, style yaml.Style) string {
	var node yaml.Node
	_ = node.Encode(value)
	if style != 0 {
		node.Style = style
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(len(e.indent))
	if !e.indentsLists {
		encoder.CompactSeqIndent()
	}
	_ = encoder.Encode(&node)
	return strings.TrimSuffix(out.String(), "\n")
}

// indented puts an indentation in front of each line but the first, unless it is empty.
func indented(lines, indentation string) string {
	all := strings.Split(lines, "\n")
	for i := 1; i < len(all); i++ {
		if all[i] != "" {
			all[i] = indentation + all[i]
		}
	}
	return strings.Join(all, "\n")
}
