package celsyntax

import (
	"slices"

	"github.com/google/cel-go/common/ast"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// Reads is what an expression can see of an object. Unlike Analysis.Values it does not count a loop over a
// list, or its size, as a use of all that the items hold.
type Reads struct {
	// reached has every field that is named, and whole those of them whose entire value is used.
	reached, whole []*schema.Node
}

// Reads returns what the whole expression can see.
func (a *Analysis) Reads() Reads { return a.readsOf(a.Root()) }

// SeesValue reports whether the expression uses the value of a field, alone or as a part of another.
func (r Reads) SeesValue(n *schema.Node) bool { return slices.ContainsFunc(r.whole, n.Within) }

// Sees reports whether the expression uses the value of a field, or can tell whether it is there.
func (r Reads) Sees(n *schema.Node) bool { return slices.Contains(r.reached, n) || r.SeesValue(n) }

func (a *Analysis) readsOf(e ast.Expr) Reads {
	var r Reads
	r.add(a, e, true)
	return r
}

// add records the fields that a part reads. whole says whether the part's entire value is used.
func (r *Reads) add(a *Analysis, e ast.Expr, whole bool) {
	ref, isField := a.Ref(e)
	addNode(&r.reached, ref.Node)
	if whole && !ref.IsKey && !e.AsSelect().IsTestOnly() {
		addNode(&r.whole, ref.Node)
	}
	parts := Parts(e)
	if e.Kind() == ast.ComprehensionKind {
		// The step of filter() copies each item that passes. Whoever uses the result decides what is seen of it.
		if macro, predicate := MacroOf(e.AsComprehension()); macro == Filter && isField {
			parts = []ast.Expr{parts[0], predicate}
		}
	}
	for i, part := range parts {
		passesThrough := i == 0 && (isField || a.usesOnlyOutline(e, part))
		r.add(a, part, !passesThrough)
	}
}

// usesOnlyOutline reports whether a part only counts its first operand, loops over it, or asks if it is there.
func (a *Analysis) usesOnlyOutline(e, operand ast.Expr) bool {
	if e.AsCall().FunctionName() == "hasValue" {
		return true
	}
	ref, isField := a.Ref(operand)
	isCollection := isField && !ref.IsKey && ref.Node.Element() != nil
	return isCollection && (e.Kind() == ast.ComprehensionKind || e.AsCall().FunctionName() == "size")
}
