package rules

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// hazard is a part of an expression that may fail to run. It is only a suspicion until an object shows it.
type hazard struct {
	kind *hazardKind
	// node is the field that the part trips on, and plan brings it into the state that does so.
	node *schema.Node
	plan sample.Plan
	// part is the part of the expression.
	part ast.Expr
	// reached holds what must be true or false for the part to decide the result.
	reached []celsyntax.Condition
}

type hazardKind struct {
	// tag is the cause of its findings.
	tag string
	// failure is a part of CEL's error, and when says in words what causes it.
	failure, when, help string
	// onCreate is set if it arises only where there is no old value.
	onCreate bool
	// needsWitness is set if another rule commonly keeps such values out, so that a note would only be noise.
	needsWitness bool
}

var (
	missingField = &hazardKind{tag: "missing-field", failure: "no such key", when: "is not set", help: "test it with has() first, read it with .? and orValue(), or make it required"}
	missingKey   = &hazardKind{tag: "missing-key", failure: "no such key", when: "lacks the key", help: "test for the key with `in` first"}
	shortList    = &hazardKind{tag: "short-list", failure: "index out of", when: "is too short", help: "test its size() first, or set minItems"}
	emptyList    = &hazardKind{tag: "empty-list", failure: "empty list", when: "is empty", help: "test its size() first, or set minItems"}
	emptyOption  = &hazardKind{tag: "missing-field", failure: "optional.none()", when: "is not set", help: "test hasValue() first, or use orValue()"}
	noOldValue   = &hazardKind{tag: "no-old-value", failure: "optional.none()", when: "has no old value, as on every create", help: "test oldSelf.hasValue() first", onCreate: true}
	zeroDivisor  = &hazardKind{tag: "zero-divisor", failure: "by zero", when: "is 0", help: "test for 0 first, or set a minimum"}
	isNull       = &hazardKind{tag: "null", failure: "no such overload", when: "is null", help: "compare it with null first, or drop nullable"}
	isInteger    = &hazardKind{tag: "integer", failure: "no such overload", when: "is an integer", help: "test its type first, as in type(self) == int || ..."}
	isString     = &hazardKind{tag: "string", failure: "no such overload", when: "is a string", help: "test its type first, as in type(self) == string || ..."}
)

// addHazard records that the part under inspection may fail once the edits are made to a field.
type addHazard func(*hazardKind, celsyntax.Ref, ...sample.Edit)

type hazardFinder struct {
	*sample.Planner
	builder *pass.Builder
	found   []hazard
}

func hazardsOf(b *pass.Builder, a *sample.Planner) []hazard {
	f := hazardFinder{Planner: a, builder: b}
	f.visit(a.Root(), nil)
	return f.found
}

func and(reached []celsyntax.Condition, e ast.Expr, want bool) []celsyntax.Condition {
	return append(slices.Clip(reached), celsyntax.Condition{Expr: e, Want: want})
}

func (f *hazardFinder) visit(e ast.Expr, reached []celsyntax.Condition) {
	switch args := celsyntax.Parts(e); {
	case e.Kind() == ast.ComprehensionKind:
		f.visitLoop(e.AsComprehension(), reached)
	case e.AsCall().FunctionName() == operators.LogicalAnd, e.AsCall().FunctionName() == operators.LogicalOr:
		// Either side hides an error of the other if it decides the result.
		undecided := e.AsCall().FunctionName() == operators.LogicalAnd
		f.visit(args[0], and(reached, args[1], undecided))
		f.visit(args[1], and(reached, args[0], undecided))
	case e.AsCall().FunctionName() == operators.Conditional:
		f.visit(args[0], reached)
		f.visit(args[1], and(reached, args[0], true))
		f.visit(args[2], and(reached, args[0], false))
	default:
		for _, part := range args {
			f.visit(part, reached)
		}
		f.inspect(e, args, reached)
	}
}

func (f *hazardFinder) visitLoop(loop ast.ComprehensionExpr, reached []celsyntax.Condition) {
	f.visit(loop.IterRange(), reached)
	f.visit(loop.AccuInit(), reached)
	inside := and(reached, loop.IterRange(), true)
	for over := loop.IterRange(); over.Kind() == ast.ComprehensionKind; over = over.AsComprehension().IterRange() {
		if macro, predicate := celsyntax.MacroOf(over.AsComprehension()); macro == celsyntax.Filter {
			inside = and(inside, predicate, true)
		}
	}
	f.visit(loop.LoopStep(), inside)
	f.visit(loop.Result(), reached)
}

func (f *hazardFinder) inspect(e ast.Expr, args []ast.Expr, reached []celsyntax.Condition) {
	add := func(kind *hazardKind, ref celsyntax.Ref, edits ...sample.Edit) {
		for i := range edits {
			edits[i].Old = ref.Old
		}
		f.found = append(f.found, hazard{kind: kind, node: ref.Node, plan: edits, part: e, reached: reached})
	}
	ref, isRef := f.Ref(e)
	name := e.AsCall().FunctionName()
	reads := e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() || name == operators.Index
	switch {
	case name == operators.Index && args[0].AsCall().FunctionName() == "split":
		f.inspectSplit(args[0].AsCall(), args[1], add)
	case reads && isRef && !ref.Wrapped:
		f.inspectRead(ref, args, reached, add)
	case name == "value" && isRef && ref.Node == f.Rule.Node:
		add(noOldValue, celsyntax.Ref{Node: ref.Node})
	case name == "value" && isRef && ref.Node.Optional():
		add(emptyOption, ref, sample.Edit{Node: ref.Node.Parent}, sample.Edit{Node: ref.Node, Op: sample.Remove})
	case e.Kind() == ast.CallKind && !slices.Contains(takesAnyType, name):
		for i, arg := range args {
			if operand, _ := f.Ref(arg); operand.Node != nil && !operand.IsKey {
				f.inspectOperand(name, i, operand, add)
			}
		}
	}
}

func (f *hazardFinder) inspectOperand(name string, i int, operand celsyntax.Ref, add addHazard) {
	n := operand.Node
	if i == 0 {
		f.inspectConversion(name, operand, add)
	}
	switch {
	case n.Nullable && n.Step != schema.Property:
		add(isNull, operand, sample.Edit{Node: n, Op: sample.Set})
	case n.XIntOrString:
		add(isInteger, operand, sample.Edit{Node: n, Op: sample.Set, Value: f.builder.Number(n)})
		add(isString, operand, sample.Edit{Node: n, Op: sample.Set, Value: f.builder.Text(n)})
	case n.Item != nil && (name == "min" || name == "max"):
		add(emptyList, operand, sample.Edit{Node: n, Op: sample.Resize})
	case i == 1 && n.Type == "integer" && (name == operators.Divide || name == operators.Modulo):
		add(zeroDivisor, operand, sample.Edit{Node: n, Op: sample.Set, Value: int64(0)})
	}
}

const longestTried = 1 << 10

var takesAnyType = []string{operators.Equals, operators.NotEquals, "type", "dyn", "string", "orValue", "hasValue", "value"}

func (f *hazardFinder) inspectRead(ref celsyntax.Ref, args []ast.Expr, reached []celsyntax.Condition, add addHazard) {
	n := ref.Node
	holder := celsyntax.Ref{Node: n.Parent, Old: ref.Old}
	switch {
	case ref.Key != "":
		add(missingKey, holder, sample.Edit{Node: n.Parent, Op: sample.DropKey, Key: ref.Key})
	case n.Step == schema.MapValue:
		if key, _ := f.Ref(args[1]); key.Node != n.Parent {
			add(missingKey, holder, sample.Edit{Node: n.Parent, Op: sample.Resize})
			add(missingKey, holder, sample.Edit{Node: n.Parent, Op: sample.OnlyKey, Key: "other"})
		}
	case n.Step == schema.Item:
		least, _ := n.Parent.SizeRange()
		add(shortList, holder, sample.Edit{Node: n.Parent, Op: sample.Resize, Size: int(min(least, longestTried))})
		if index, constant := celsyntax.Constant(args[1]).(int64); constant && index > least {
			add(shortList, holder, sample.Edit{Node: n.Parent, Op: sample.Resize, Size: int(min(index, longestTried))})
		}
	case n.Optional() && !f.Ensures(reached, ref):
		add(missingField, ref, sample.Edit{Node: n.Parent}, sample.Edit{Node: n, Op: sample.Remove})
	}
}

// mostHazardPlans bounds the objects that are tried for one hazard.
const mostHazardPlans = 12

// plans returns ways to reach the hazard. A condition that cannot be planned for is left out, since
// it may read the same field and fail likewise.
func (h hazard) plans(a *sample.Planner) []sample.Plan {
	plans := []sample.Plan{h.plan}
	for _, c := range h.reached {
		if extended := a.Extend(plans, c); len(extended) > 0 {
			plans = extended
		}
	}
	plans = plans[:min(len(plans), mostHazardPlans)]
	// Another field that is missing may fail first, and hide this one.
	return append(plans, a.WithOthersPresent(plans[0]))
}
