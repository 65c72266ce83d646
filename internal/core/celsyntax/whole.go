package celsyntax

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// OnlyComparesWithOld reports whether the expression asks no more of a field's new value than whether it is
// there, and whether it equals the old one. It then gives the same result for every change of that value.
func (a *Analysis) OnlyComparesWithOld(field *schema.Node) bool {
	holdsField := func(n *schema.Node) bool { return n != field && field.Within(n) }
	return !slices.ContainsFunc(a.Values, holdsField) && !a.readsNewValue(a.Root(), field)
}

func (a *Analysis) readsNewValue(e ast.Expr, field *schema.Node) bool {
	if a.comparesWithOld(e, field) {
		return false
	}
	if ref, isField := a.Ref(e); isField && !ref.Old && ref.Node.Within(field) {
		asksIfPresent := ref.Node == field && e.AsSelect().IsTestOnly()
		return !asksIfPresent
	}
	return slices.ContainsFunc(Parts(e), func(part ast.Expr) bool { return a.readsNewValue(part, field) })
}

func (a *Analysis) comparesWithOld(e ast.Expr, field *schema.Node) bool {
	call := e.AsCall()
	if call.FunctionName() != operators.Equals && call.FunctionName() != operators.NotEquals {
		return false
	}
	left, _ := a.Ref(call.Args()[0])
	right, _ := a.Ref(call.Args()[1])
	return left.Node == field && right.Node == field && left.Old != right.Old
}
