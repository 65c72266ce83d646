package celrule

import (
	"hash/maphash"
	"sync"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	servercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// celForms holds a node as CEL sees it. Each form is made on first use.
type celForms struct {
	declOnce sync.Once
	decl     *servercel.DeclType

	shapeOnce sync.Once
	shape     uint64

	viewOnce sync.Once
	view     common.Schema
}

func formsOf(n *schema.Node) *celForms {
	return schema.Cached(&n.CEL, func() *celForms { return &celForms{} })
}

// declType returns the node's CEL type, or nil if it has none. As in the API server, it is a part of
// the type of an ancestor with rules, if there is one.
func declType(n *schema.Node) *servercel.DeclType {
	forms := formsOf(n)
	forms.declOnce.Do(func() {
		if n.Parent.Nearest(func(m *schema.Node) bool { return len(m.Rules) > 0 }) != nil {
			forms.decl = partOf(n, declType(n.Parent))
		}
		if forms.decl == nil {
			forms.decl = model.SchemaDeclType(&n.Structural, n.IsResource())
		}
	})
	return forms.decl
}

func partOf(n *schema.Node, parent *servercel.DeclType) *servercel.DeclType {
	if parent == nil {
		return nil
	}
	if n.Step != schema.Property {
		return parent.ElemType
	}
	if name, ok := servercel.Escape(n.Name); ok && parent.Fields[name] != nil {
		return parent.Fields[name].Type
	}
	return nil
}

var shapeSeed = maphash.MakeSeed()

// shape is equal for two nodes exactly if a rule type-checks alike on both, barring a 64-bit collision.
func shape(n *schema.Node) uint64 {
	forms := formsOf(n)
	forms.shapeOnce.Do(func() { forms.shape = shapeOf(declType(n)) })
	return forms.shape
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
func valueSchema(n *schema.Node) common.Schema {
	if n.IsResource() {
		return viewOf(n).WithTypeAndObjectMeta()
	}
	return viewOf(n)
}

// Correlate pairs the parts of a value of n with those of its old value, as ratcheting needs.
func Correlate(n *schema.Node, value, old any) *common.CorrelatedObject {
	return common.NewCorrelatedObject(value, old, viewOf(n))
}

func viewOf(n *schema.Node) common.Schema {
	forms := formsOf(n)
	forms.viewOnce.Do(func() { forms.view = newView(&n.Structural) })
	return forms.view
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

func newView(s *structuralschema.Structural) *view {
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
