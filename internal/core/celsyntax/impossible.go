package celsyntax

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// NeverHoldWith is NeverHold for the objects in which n has a value, which is a string or an int64.
func (p *Prover) NeverHoldWith(v *schema.Version, n *schema.Node, value any, rules ...*schema.Rule) bool {
	unchanged := NewUpgrade(v, v)
	return p.inEveryScenario(func(s *scenario) bool {
		stored := evaluator{scenario: s, upgrade: unchanged, write: Create}
		actual, there := stored.locate(n, true)
		if !there || stored.equal(actual, scalarSymbol(value)).is(false) {
			return true
		}
		return p.breaksOne(stored, rules)
	})
}

// NeverHoldWithItems is NeverHold for the objects in which the list or map n is not empty.
func (p *Prover) NeverHoldWithItems(v *schema.Version, n *schema.Node, rules ...*schema.Rule) bool {
	unchanged := NewUpgrade(v, v)
	return p.inEveryScenario(func(s *scenario) bool {
		stored := evaluator{scenario: s, upgrade: unchanged, write: Create}
		if _, there := stored.locate(n.Element(), true); !there {
			return true
		}
		holder, _ := stored.locate(n, true)
		size, known := stored.size(holder)
		if known && stored.equal(size, scalarSymbol(int64(0))).is(true) {
			return true
		}
		return p.breaksOne(stored, rules)
	})
}

// Exhausted reports whether the prover has reached its limit, and so proves nothing more.
func (p *Prover) Exhausted() bool { return p.steps >= mostStepsPerProver }

// OnlyField returns the one field that the expression is about, or nil if it reads others than those on the way there.
func (a *Analysis) OnlyField() *schema.Node {
	deepest := a.Rule.Node
	for _, n := range a.Mentions {
		if n.Within(deepest) {
			deepest = n
		} else if !deepest.Within(n) {
			return nil
		}
	}
	return deepest
}

// OnlyForbids reports whether the expression is nothing but prohibitions joined by &&, such as !has(self.a) && self.b != 'x'.
func (a *Analysis) OnlyForbids() bool { return onlyForbids(a.Root()) }

func onlyForbids(e ast.Expr) bool {
	if e.Kind() == ast.ComprehensionKind {
		macro, predicate := MacroOf(e.AsComprehension())
		return macro == All && onlyForbids(predicate)
	}
	operands := Parts(e)
	switch e.AsCall().FunctionName() {
	case operators.LogicalAnd:
		return onlyForbids(operands[0]) && onlyForbids(operands[1])
	case operators.NotEquals:
		return Constant(operands[0]) != nil || Constant(operands[1]) != nil
	case operators.LogicalNot:
		return operands[0].AsSelect().IsTestOnly() || operands[0].AsCall().FunctionName() == operators.In
	default:
		return false
	}
}

// AppliesToEachItem reports whether the expression has no loop but all() over a field, each inside the last and over a
// field of its item. Such a rule says the same of every item, and nothing of the list as a whole.
func (a *Analysis) AppliesToEachItem() bool { return a.appliesToEachItem(a.Root(), nil) }

func (a *Analysis) appliesToEachItem(e ast.Expr, outer *schema.Node) bool {
	if e.Kind() != ast.ComprehensionKind {
		return !slices.ContainsFunc(Parts(e), func(part ast.Expr) bool { return !a.appliesToEachItem(part, outer) })
	}
	loop := e.AsComprehension()
	over, isField := a.Ref(loop.IterRange())
	if !isField {
		return true // A loop over a list that is written out, as in [has(self.a), has(self.b)].exists_one(x, x).
	}
	macro, predicate := MacroOf(loop)
	return macro == All && over.Node != outer && a.appliesToEachItem(predicate, over.Node)
}
