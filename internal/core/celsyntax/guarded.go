package celsyntax

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// OnlyGuards reports whether the expression is an older one with tests added that fail only where a read beside them
// failed to run, as in has(self.a) && self.a > 1. Nothing in CEL turns an error into a result that a value in its place
// could change, so the expression is true wherever the older one was.
func (a *Analysis) OnlyGuards(older *Analysis) bool { return older.isGuardedIn(older.Root(), a.Root()) }

func (a *Analysis) isGuardedIn(old, next ast.Expr) bool {
	name, parts := next.AsCall().FunctionName(), Parts(next)
	if name == operators.LogicalAnd || name == operators.LogicalOr {
		return a.areGuardedIn(terms(old, name), terms(next, name), name == operators.LogicalOr)
	}
	if name == operators.Conditional && a.isGuardedIn(old, parts[1]) {
		isNoGuard := func(test ast.Expr) bool { return !a.failsUnless(old, test) }
		if !slices.ContainsFunc(terms(parts[0], operators.LogicalAnd), isNoGuard) {
			return true
		}
	}
	return hasSameHead(old, next) && slices.EqualFunc(Parts(old), parts, a.isGuardedIn)
}

// areGuardedIn compares the operands of a chain of && or, where guards are negated, of ||.
func (a *Analysis) areGuardedIn(old, next []ast.Expr, negated bool) bool {
	matched := 0
	for _, term := range next {
		if matched < len(old) && a.isGuardedIn(old[matched], term) {
			matched++
			continue
		}
		if negated {
			if term.AsCall().FunctionName() != operators.LogicalNot {
				return false
			}
			term = Parts(term)[0]
		}
		if !slices.ContainsFunc(old, func(e ast.Expr) bool { return a.failsUnless(e, term) }) {
			return false
		}
	}
	return matched == len(old)
}

func terms(e ast.Expr, operator string) []ast.Expr {
	if e.AsCall().FunctionName() != operator {
		return []ast.Expr{e}
	}
	return slices.Concat(terms(Parts(e)[0], operator), terms(Parts(e)[1], operator))
}

func hasSameHead(a, b ast.Expr) bool {
	if a.Kind() != b.Kind() {
		return false
	}
	switch a.Kind() {
	case ast.CallKind:
		return a.AsCall().FunctionName() == b.AsCall().FunctionName()
	case ast.SelectKind:
		return a.AsSelect().FieldName() == b.AsSelect().FieldName() && a.AsSelect().IsTestOnly() == b.AsSelect().IsTestOnly()
	case ast.ComprehensionKind:
		first, second := a.AsComprehension(), b.AsComprehension()
		return first.IterVar() == second.IterVar() && first.IterVar2() == second.IterVar2() && first.AccuVar() == second.AccuVar()
	default:
		return isSame(a, b)
	}
}

func isSame(a, b ast.Expr) bool {
	return canonical(a, map[string]string{}) == canonical(b, map[string]string{})
}

// failsUnless reports whether a part always makes a read that fails unless a test is true.
func (a *Analysis) failsUnless(e, test ast.Expr) bool {
	if ref, isField := a.Ref(e); isField && !ref.Wrapped && isTestOf(test, e) {
		return true
	}
	return slices.ContainsFunc(StrictParts(e), func(part ast.Expr) bool { return a.failsUnless(part, test) })
}

// isTestOf recognises has(x.a) for x.a, k in m for m[k], and size(l) > i for l[i].
func isTestOf(test, read ast.Expr) bool {
	tested, operands := Parts(test), Parts(read)
	if read.Kind() == ast.SelectKind {
		isPlainRead := !read.AsSelect().IsTestOnly()
		return isPlainRead && test.AsSelect().IsTestOnly() && test.AsSelect().FieldName() == read.AsSelect().FieldName() && isSame(tested[0], operands[0])
	}
	if read.AsCall().FunctionName() != operators.Index {
		return false
	}
	_, isKey := Constant(operands[1]).(string)
	_, isIndex := Constant(operands[1]).(int64)
	switch test.AsCall().FunctionName() {
	case operators.In:
		return isKey && isSame(tested[0], operands[1]) && isSame(tested[1], operands[0])
	case operators.Greater:
		return isIndex && tested[0].AsCall().FunctionName() == "size" && isSame(Parts(tested[0])[0], operands[0]) && isSame(tested[1], operands[1])
	default:
		return false
	}
}

// StrictParts returns the parts that are always evaluated, and whose failure is that of the expression.
func StrictParts(e ast.Expr) []ast.Expr {
	switch name := e.AsCall().FunctionName(); {
	case name == operators.LogicalAnd, name == operators.LogicalOr:
		return nil
	case e.Kind() == ast.ComprehensionKind, name == operators.Conditional, name == "or", name == "orValue":
		return Parts(e)[:1]
	case name == operators.OptIndex, name == operators.Index:
		// An index is not evaluated where an optional before it has no value.
		return Parts(e)[:1]
	default:
		return Parts(e)
	}
}
