package schema

import (
	"strings"

	servercel "k8s.io/apiserver/pkg/cel"
)

// Selected returns the node that a rule reaches from n by selecting a field, or nil.
func (n *Node) Selected(identifier string) *Node {
	if n.MapValue != nil {
		return n.MapValue
	}
	return n.Property(Unescape(identifier))
}

// Unescape returns the name of the property that a rule spells with an identifier.
func Unescape(identifier string) string {
	if !strings.Contains(identifier, "__") {
		return identifier // This spares a regular expression.
	}
	if name, ok := servercel.Unescape(identifier); ok {
		return name
	}
	return identifier
}

// Identifier returns a property's name as a rule spells it.
func (n *Node) Identifier() string {
	if escaped, ok := servercel.Escape(n.Name); ok {
		return escaped
	}
	return n.Name
}
