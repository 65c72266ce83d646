package upgrade

import (
	"cmp"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

// prover works out parts of a new rule that are the same for every object that the old schema allowed.
// Most new rules are about fields and enum values that are new too, and so hold for all that is stored.
type prover struct {
	*witness.Analysis
	old *crd.Node
	// known holds the expressions that the old rules guaranteed.
	known map[string]bool
}

// decide returns the value that a part has, and has without failing, wherever the conditions hold.
func (p prover) decide(e ast.Expr, given []witness.Condition) (value any, decided bool) {
	if e.Kind() == ast.LiteralKind {
		return e.AsLiteral().Value(), true
	}
	if p.known[guaranteeKey(p.Rule, e)] {
		return true, true
	}
	args := witness.Parts(e)
	switch name := e.AsCall().FunctionName(); {
	case e.AsSelect().IsTestOnly():
		ref, isRef := p.Ref(e)
		if !isRef || ref.Node.Step != crd.Property || !p.isReadable(args[0], given) {
			return nil, false
		}
		holder := p.old.Counterpart(ref.Node.Parent)
		return false, holder != nil && isAbsent(holder, ref.Node)
	case e.Kind() == ast.ComprehensionKind:
		return p.decideLoop(e.AsComprehension(), given)
	case name == operators.LogicalNot:
		value, decided = p.decide(args[0], given)
		return value != true, decided
	case name == operators.LogicalAnd, name == operators.LogicalOr:
		return p.decideLogic(args, name == operators.LogicalOr, given)
	case name == operators.Conditional:
		if value, decided = p.decide(args[0], given); !decided {
			return p.decideBranches(args, given)
		}
		return p.decide(args[map[bool]int{true: 1, false: 2}[value == true]], given)
	case name == "size":
		value, decided = p.decide(args[0], given)
		return int64(0), decided && value == emptyList{}
	case len(args) == 2:
		return p.decideComparison(name, args, given)
	default:
		return nil, false
	}
}

type emptyList struct{}

func (p prover) decideLogic(args []ast.Expr, decisive bool, given []witness.Condition) (any, bool) {
	both := true
	for i, arg := range args {
		// One side matters only where the other does not decide, and is safe to assume if it cannot fail.
		assumed := given
		if other := args[1-i]; p.cannotFail(other, given) {
			assumed = append(slices.Clip(given), witness.Condition{Expr: other, Want: !decisive})
		}
		value, decided := p.decide(arg, assumed)
		if decided && value == decisive {
			return decisive, true
		}
		both = both && decided
	}
	return !decisive, both
}

func (p prover) decideBranches(args []ast.Expr, given []witness.Condition) (any, bool) {
	then, thenDecided := p.decide(args[1], append(slices.Clip(given), witness.Condition{Expr: args[0], Want: true}))
	otherwise, otherwiseDecided := p.decide(args[2], append(slices.Clip(given), witness.Condition{Expr: args[0]}))
	_, isBool := then.(bool)
	return then, thenDecided && otherwiseDecided && isBool && then == otherwise && p.cannotFail(args[0], given)
}

func (p prover) decideLoop(loop ast.ComprehensionExpr, given []witness.Condition) (any, bool) {
	macro, predicate := witness.MacroOf(loop)
	if macro == witness.OtherMacro || !p.isReadable(loop.IterRange(), given) {
		return nil, false
	}
	// What the old rules said of a loop variable's namesake says nothing here.
	p.known = nil
	value, decided := p.decide(predicate, given)
	if macro == witness.Filter {
		return emptyList{}, decided && value == false
	}
	return value, decided && value == (macro == witness.All)
}

func (p prover) decideComparison(name string, args []ast.Expr, given []witness.Condition) (any, bool) {
	left, leftDecided := p.decide(args[0], given)
	right, rightDecided := p.decide(args[1], given)
	x, leftIsInt := left.(int64)
	y, rightIsInt := right.(int64)
	_, leftIsBool := left.(bool)
	equality := name == operators.Equals || name == operators.NotEquals
	switch holds, compares := witness.Holds(name, cmp.Compare(x, y)); {
	case leftDecided && rightDecided && leftIsInt && rightIsInt && name == operators.Add:
		return x + y, x >= 0 && y >= 0 && x+y >= 0
	case leftDecided && rightDecided && leftIsInt && rightIsInt:
		return holds, compares
	case leftDecided && rightDecided && leftIsBool:
		return (left == right) == (name == operators.Equals), equality
	case equality && rightDecided && p.neverWas(args[0], right, given), equality && leftDecided && p.neverWas(args[1], left, given):
		return name == operators.NotEquals, true
	default:
		return nil, false
	}
}

// neverWas reports whether a part reads a string field whose old enum lacks the value.
func (p prover) neverWas(e ast.Expr, value any, given []witness.Condition) bool {
	ref, isRef := p.Ref(e)
	if _, isString := value.(string); !isString || !isRef || ref.IsKey || !p.isReadable(e, given) {
		return false
	}
	before := p.old.Counterpart(ref.Node)
	return before != nil && before.Type == "string" && len(before.Limits.Enum) > 0 && !before.Allows(value) &&
		(!before.Optional() || !ref.Node.HasDefault())
}

// isReadable reports whether a part is a chain of fields that every stored object has, or that the conditions ensure.
func (p prover) isReadable(e ast.Expr, given []witness.Condition) bool {
	ref, isRef := p.Ref(e)
	if !isRef || ref.Wrapped || ref.Node.Nullable {
		return false
	}
	if e.Kind() == ast.IdentKind {
		return true
	}
	before := p.old.Counterpart(ref.Node)
	present := before != nil && before.Step == crd.Property && !before.Optional() || ref.Key == "" && p.Ensures(given, ref)
	return e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() && present && p.isReadable(e.AsSelect().Operand(), given)
}

// cannotFail is true for has() tests of readable fields, and for logic over such tests.
func (p prover) cannotFail(e ast.Expr, given []witness.Condition) bool {
	switch args := witness.Parts(e); e.AsCall().FunctionName() {
	case operators.LogicalNot:
		return p.cannotFail(args[0], given)
	case operators.LogicalAnd, operators.LogicalOr:
		undecided := witness.Condition{Expr: args[0], Want: e.AsCall().FunctionName() == operators.LogicalAnd}
		return p.cannotFail(args[0], given) && p.cannotFail(args[1], append(slices.Clip(given), undecided))
	default:
		return e.AsSelect().IsTestOnly() && p.isReadable(args[0], given)
	}
}
