package rules

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
)

// role is what a condition does for the whole rule.
type role struct {
	// helps is set if the rule can only gain from the condition being true.
	helps bool
	// inOneCase is set if the rule asks for it only in some cases.
	inOneCase bool
}

func (w *guardWriter) roleOf(e ast.Expr) role {
	r := role{helps: true}
	for parent := w.parents[e.ID()]; parent != nil; e, parent = parent, w.parents[parent.ID()] {
		switch name := parent.AsCall().FunctionName(); {
		case name == operators.LogicalNot:
			r.helps = !r.helps
		case name == operators.LogicalOr, name == operators.Conditional && celsyntax.Parts(parent)[0].ID() != e.ID():
			r.inOneCase = true
		case name != operators.LogicalAnd && parent.Kind() != ast.ComprehensionKind:
			return role{inOneCase: true}
		}
	}
	return r
}

// holdsWithout says what a condition most likely means where a read finds nothing. A missing field equals no constant
// but its zero value, and has no items. A limit on a field, or between fields, does not apply without them.
func (w *guardWriter) holdsWithout(condition, read ast.Expr) bool {
	r, name, operands := w.roleOf(condition), condition.AsCall().FunctionName(), celsyntax.Parts(condition)
	_, isComparison := celsyntax.Orderings[name]
	switch {
	case condition.Kind() == ast.SelectKind, name == operators.Index, name == operators.In:
		return false
	case condition.Kind() == ast.ComprehensionKind:
		macro, _ := celsyntax.MacroOf(condition.AsComprehension())
		return macro == celsyntax.All
	case !isComparison:
		return r.helps && !r.inOneCase
	case r.helps && w.comparesWithOld(operands):
		// A field may be set for the first time, and may not be removed.
		ref, _ := w.Ref(read)
		return ref.Old
	}
	i := slices.IndexFunc(operands, func(e ast.Expr) bool { return celsyntax.Constant(e) != nil })
	if i < 0 {
		return r.helps
	}
	isEquality := name == operators.Equals || name == operators.NotEquals
	if !isEquality && !r.inOneCase && operands[1-i].AsCall().FunctionName() != "size" {
		return r.helps
	}
	order := compareWithZero(celsyntax.Constant(operands[i]))
	if i == 1 {
		order = -order
	}
	holds, _ := celsyntax.Holds(name, order)
	return holds
}

func (w *guardWriter) comparesWithOld(operands []ast.Expr) bool {
	left, isField := w.Ref(operands[0])
	right, _ := w.Ref(operands[1])
	return isField && left.Node == right.Node && left.Old != right.Old
}

func compareWithZero(constant any) int {
	switch number := constant.(type) {
	case int64:
		return cmp.Compare(number, 0)
	case float64:
		return cmp.Compare(number, 0)
	}
	if reflect.ValueOf(constant).IsZero() {
		return 0
	}
	return 1
}
