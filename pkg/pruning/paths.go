package pruning

import (
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// place is where a path leads in a schema.
type place struct {
	// node is nil where the path has entered content without a schema, or is missing.
	node *schema.Node
	// missing is the first field that no stored object can have.
	missing string
}

// followPath returns where a path of plain names ends in a version's schema.
func followPath(v *schema.Version, path fieldpath.Pointer) place {
	at := place{node: v.Root()}
	for _, name := range path {
		at = at.key(name)
	}
	return at
}

func (p place) key(name string) place {
	switch n := p.node; {
	case n == nil:
		return p
	case n.IsObjectMeta() && schema.IsObjectMetaField(name):
		return place{}
	case n.Key(name) != nil:
		return place{node: n.Key(name)}
	case !n.IsObjectMeta() && (n.Type == "" && !n.XIntOrString || n.Type == "object" && !n.Closed()):
		return place{}
	default:
		return place{missing: fieldpath.Join(n.Field(), name)}
	}
}

func (p place) element() place {
	switch n := p.node; {
	case n == nil:
		return p
	case n.Type == "" && !n.XIntOrString, n.Type == "object" && n.MapValue == nil:
		return place{}
	case n.Element() != nil:
		return place{node: n.Element()}
	default:
		return place{missing: fieldpath.Join(n.Field(), "*")}
	}
}

// canBe reports whether a value of the node can have the type.
func canBe(n *schema.Node, typeName string) bool {
	if n.XIntOrString {
		return typeName == "integer" || typeName == "string"
	}
	return n.Type == "" || n.Type == typeName || n.Type == "number" && typeName == "integer"
}
