package crd

import (
	"hash/maphash"
	"sync"

	"github.com/google/cel-go/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	servercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/common"
)

// celForms holds a node as CEL sees it. Each form is made on first use.
type celForms struct {
	declare, hash, name, adapt sync.Once

	decl   *servercel.DeclType
	shape  uint64
	self   *cel.Type
	fields *servercel.DeclTypeProvider
	view   common.Schema
}

// declType returns the node's CEL type, or nil if it has none. As in the API server, it is a part of
// the type of an ancestor with rules, if there is one.
func (n *Node) declType() *servercel.DeclType {
	n.cel.declare.Do(func() {
		if n.Parent.Nearest(func(m *Node) bool { return len(m.Rules) > 0 }) != nil {
			n.cel.decl = n.partOf(n.Parent.declType())
		}
		if n.cel.decl == nil {
			n.cel.decl = model.SchemaDeclType(&n.Structural, n.IsResource())
		}
	})
	return n.cel.decl
}

func (n *Node) partOf(parent *servercel.DeclType) *servercel.DeclType {
	if parent == nil {
		return nil
	}
	if n.Step != Property {
		return parent.ElemType
	}
	if name, ok := servercel.Escape(n.Name); ok && parent.Fields[name] != nil {
		return parent.Fields[name].Type
	}
	return nil
}

// Selected returns the node that a rule reaches from n by selecting a field, or nil.
func (n *Node) Selected(identifier string) *Node {
	if n.MapValue != nil {
		return n.MapValue
	}
	return n.Property(Unescape(identifier))
}

// Unescape returns the name of the property that a rule spells with an identifier.
func Unescape(identifier string) string {
	if name, ok := servercel.Unescape(identifier); ok {
		return name
	}
	return identifier
}

var shapeSeed = maphash.MakeSeed()

// shape is equal for two nodes exactly if a rule type-checks alike on both, barring a 64-bit collision.
func (n *Node) shape() uint64 {
	n.cel.hash.Do(func() { n.cel.shape = shapeOf(n.declType()) })
	return n.cel.shape
}

func shapeOf(t *servercel.DeclType) uint64 {
	type part struct {
		name  string
		below uint64
	}
	var below uint64
	if t.ElemType != nil {
		below = shapeOf(t.ElemType)
	}
	for name, field := range t.Fields {
		below += maphash.Comparable(shapeSeed, part{name, shapeOf(field.Type)})
	}
	return maphash.Comparable(shapeSeed, part{t.TypeName(), below})
}

// valueSchema returns the schema by which values of the node are shown to rules.
func (n *Node) valueSchema() common.Schema {
	n.cel.adapt.Do(func() {
		n.cel.view = newView(&n.Structural)
		if n.IsResource() {
			n.cel.view = n.cel.view.WithTypeAndObjectMeta()
		}
	})
	return n.cel.view
}

// view is the API server's schema adapter with its answers remembered. The original copies all of an
// object's properties twice each time a rule reads one, which is most of what a rule costs to run.
type view struct {
	model.Structural
	properties func() map[string]common.Schema
	items      func() common.Schema
	values     func() common.SchemaOrBool
	resource   func() common.Schema
}

func newView(s *schema.Structural) *view {
	v := &view{Structural: model.Structural{Structural: s}}
	v.properties = sync.OnceValue(func() map[string]common.Schema {
		if s.Properties == nil {
			return nil
		}
		properties := make(map[string]common.Schema, len(s.Properties))
		for name, property := range s.Properties {
			properties[name] = newView(&property)
		}
		return properties
	})
	v.items = sync.OnceValue(func() common.Schema {
		if s.Items == nil {
			return nil
		}
		return newView(s.Items)
	})
	v.values = sync.OnceValue(func() common.SchemaOrBool {
		if s.AdditionalProperties == nil || s.AdditionalProperties.Structural == nil {
			return v.Structural.AdditionalProperties()
		}
		return valuesView{newView(s.AdditionalProperties.Structural)}
	})
	v.resource = sync.OnceValue(func() common.Schema { return newView(model.WithTypeAndObjectMeta(s)) })
	return v
}

func (v *view) Properties() map[string]common.Schema      { return v.properties() }
func (v *view) Items() common.Schema                      { return v.items() }
func (v *view) AdditionalProperties() common.SchemaOrBool { return v.values() }
func (v *view) WithTypeAndObjectMeta() common.Schema      { return v.resource() }

type valuesView struct{ schema common.Schema }

func (v valuesView) Schema() common.Schema { return v.schema }
func (valuesView) Allows() bool            { return true }

// Identifier returns a property's name as a rule spells it.
func (n *Node) Identifier() string {
	if escaped, ok := servercel.Escape(n.Name); ok {
		return escaped
	}
	return n.Name
}
