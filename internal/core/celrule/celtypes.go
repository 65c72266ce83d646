package celrule

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	servercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// celForms holds a node as CEL sees it. Each form is made on first use.
type celForms struct {
	declOnce sync.Once
	decl     *servercel.DeclType

	shapeOnce sync.Once
	shape     uint64

	viewOnce sync.Once
	view     *view

	narrowOnce sync.Once
	narrow     *narrowMetadata

	// rulesTaken counts the node's rules that a run has begun to compile.
	rulesTaken atomic.Int64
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
