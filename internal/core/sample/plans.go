package sample

import (
	"slices"
	"strconv"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/schema"
)

const (
	// mostPlans bounds the alternatives that are kept for one part of an expression, and mostEdits the length of each.
	mostPlans = 32
	mostEdits = 128

	comparisonsPerAttempt = 500
)

type planKey struct {
	id   int64
	want bool
}

// noEdits is the one plan of a condition that needs no edit.
var noEdits = []Plan{nil}

// Extend returns ways to extend some plans so that a condition may hold, the likeliest first. They are
// guesses from the syntax: only running the expression tells.
func (a *Planner) Extend(plans []Plan, c celsyntax.Condition) []Plan {
	return a.both(plans, a.toMake(c.Expr, c.Want))
}

// Plans returns ways to extend a plan so that the whole expression may have a value.
func (a *Planner) Plans(base Plan, want bool) []Plan {
	return a.Extend([]Plan{base}, celsyntax.Condition{Expr: a.Root(), Want: want})
}

// both pairs plans that agree, along the diagonals so that neither side's later plans are starved.
func (a *Planner) both(left, right []Plan) []Plan {
	var plans []Plan
	comparisons := 0
	defer func() { a.builder.Spend(comparisons / comparisonsPerAttempt) }()
	for sum := range len(left) + len(right) - 1 {
		for i := max(0, sum-len(right)+1); i <= min(sum, len(left)-1); i++ {
			if len(plans) == mostPlans || a.builder.Exhausted() {
				return plans
			}
			first, second := left[i], right[sum-i]
			comparisons += 1 + len(first)*len(second)
			if len(first)+len(second) <= mostEdits && first.agreesWith(second) {
				plans = append(plans, slices.Concat(first, second))
			}
		}
	}
	return plans
}

// either takes plans from each list in turn.
func either(lists ...[]Plan) []Plan {
	var plans []Plan
	for i := 0; len(plans) < mostPlans; i++ {
		before := len(plans)
		for _, list := range lists {
			if i < len(list) {
				plans = append(plans, list[i])
			}
		}
		if len(plans) == before {
			break
		}
	}
	return plans
}

func (a *Planner) toMake(e ast.Expr, want bool) []Plan {
	key := planKey{e.ID(), want}
	plans, found := a.plans[key]
	if !found {
		plans = a.derive(e, want)
		a.plans[key] = plans
	}
	return plans
}

func (a *Planner) derive(e ast.Expr, want bool) []Plan {
	ref, isRef := a.Ref(e)
	switch {
	case e.Kind() == ast.LiteralKind && celsyntax.Constant(e) == want, !isRef && !a.IsBool(e):
		return noEdits
	case e.Kind() == ast.LiteralKind:
		return nil
	case isRef && e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly():
		return presence(ref, want)
	case isRef && !ref.IsKey && ref.Node.Element() != nil:
		return presence(celsyntax.Ref{Node: ref.Node.Element(), Old: ref.Old}, true)
	case isRef:
		return oneOf(ref, []any{want})
	case e.Kind() == ast.ComprehensionKind:
		return a.deriveLoop(e, want)
	case e.Kind() == ast.CallKind:
		if plans, ok := a.deriveLogic(e.AsCall(), want); ok {
			return plans
		}
		if plans, ok := a.deriveTest(e.AsCall(), want); ok {
			return plans
		}
	}
	return a.guesses(e)
}

func (a *Planner) deriveLogic(call ast.CallExpr, want bool) ([]Plan, bool) {
	args := celsyntax.Operands(call)
	switch name := call.FunctionName(); {
	case name == operators.LogicalNot:
		return a.toMake(args[0], !want), true
	case name == operators.LogicalAnd && want, name == operators.LogicalOr && !want:
		return a.both(a.toMake(args[0], want), a.toMake(args[1], want)), true
	case name == operators.LogicalAnd, name == operators.LogicalOr:
		return either(a.toMake(args[0], want), a.toMake(args[1], want)), true
	case name == operators.Conditional:
		return either(a.both(a.toMake(args[0], true), a.toMake(args[1], want)), a.both(a.toMake(args[0], false), a.toMake(args[2], want))), true
	case (name == operators.Equals || name == operators.NotEquals) && a.IsBool(args[0]) && a.IsBool(args[1]):
		same := want == (name == operators.Equals)
		return either(a.both(a.toMake(args[0], false), a.toMake(args[1], !same)), a.both(a.toMake(args[0], true), a.toMake(args[1], same))), true
	default:
		return nil, false
	}
}

func (a *Planner) deriveLoop(e ast.Expr, want bool) []Plan {
	macro, predicate := celsyntax.MacroOf(e.AsComprehension())
	over, isRef := a.Ref(e.AsComprehension().IterRange())
	if !isRef || over.Node.Element() == nil || macro == celsyntax.OtherMacro || macro == celsyntax.Filter {
		return a.guesses(e)
	}
	oneElement := a.both([]Plan{{{Node: over.Node.Element(), Old: over.Old}}}, a.toMake(predicate, want))
	if want == (macro != celsyntax.All) {
		return oneElement
	}
	return either([]Plan{{{Node: over.Node, Op: Resize, Old: over.Old}}}, oneElement)
}

// guesses varies whatever an expression of no known form reads: each test inside it, and each field.
func (a *Planner) guesses(e ast.Expr) []Plan {
	var refs []celsyntax.Ref
	var constants []any
	var lists [][]Plan
	var collect func(ast.Expr)
	collect = func(part ast.Expr) {
		ref, isRef := a.Ref(part)
		switch {
		case celsyntax.Constant(part) != nil:
			constants = append(constants, celsyntax.Constant(part))
		case part != e && a.IsBool(part) && (isRef || part.Kind() != ast.IdentKind):
			lists = append(lists, a.toMake(part, true), a.toMake(part, false))
		case isRef && part.Kind() != ast.ComprehensionKind:
			if !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		default:
			for _, inner := range celsyntax.Parts(part) {
				collect(inner)
			}
		}
	}
	collect(e)
	present := noEdits
	for _, ref := range refs {
		present = a.both(present, presence(ref, true))
		lists = append(lists, a.valueGuesses(ref, refs, constants))
	}
	if len(refs) == 0 {
		return slices.Concat(noEdits, either(lists...))
	}
	return slices.Concat(present, a.both(present, either(lists...)))
}

func (a *Planner) valueGuesses(ref celsyntax.Ref, beside []celsyntax.Ref, constants []any) []Plan {
	b, n := a.builder, ref.Node
	if ref.IsKey {
		return oneOf(ref, slices.Concat(constants, parsable))
	}
	values := slices.Clone(constants)
	for _, other := range beside {
		if other.Node != n && other.Node.Type == n.Type {
			values = append(values, b.Alternatives(other.Node)...)
		}
	}
	values = append(values, b.Alternatives(n)[1:]...)
	if n.Type == "string" && len(n.Limits.Enum) == 0 || n.XIntOrString {
		for _, constant := range constants {
			if whole, ok := constant.(int64); ok {
				values = append(values, strconv.FormatInt(whole, 10), strconv.FormatInt(whole+1, 10))
			}
		}
		values = append(values, parsable...)
	}
	// A new value differs from the old one only if that is held where it is.
	if before := (celsyntax.Ref{Node: n, Old: true, Wrapped: ref.Wrapped}); !ref.Old && slices.Contains(beside, before) {
		return a.both(oneOf(before, []any{b.Minimal(n)}), oneOf(ref, values))
	}
	return oneOf(ref, values)
}

func presence(ref celsyntax.Ref, want bool) []Plan {
	switch n := ref.Node; {
	case ref.Key != "" && want:
		return []Plan{{{Node: n.Parent, Op: AddKey, Key: ref.Key, Old: ref.Old}}}
	case ref.Key != "":
		return []Plan{{{Node: n.Parent, Op: DropKey, Key: ref.Key, Old: ref.Old}}}
	case want && ref.IsKey:
		return []Plan{{{Node: n.MapValue, Old: ref.Old}}}
	case want:
		return []Plan{{{Node: n, Old: ref.Old}}}
	case n.Optional():
		return []Plan{{{Node: n, Op: Remove, Old: ref.Old}}}
	default:
		return nil
	}
}

// oneOf returns a plan for each of the values that the field allows.
func oneOf(r celsyntax.Ref, values []any) []Plan {
	var plans []Plan
	for _, value := range values {
		key, isString := value.(string)
		switch {
		case r.IsKey && isString:
			plans = append(plans, Plan{{Node: r.Node, Op: OnlyKey, Key: key, Old: r.Old}})
		case !r.IsKey && allows(r.Node, value):
			plans = append(plans, Plan{{Node: r.Node, Op: Set, Value: value, Old: r.Old}})
		}
	}
	if r.Key != "" {
		for i := range plans {
			plans[i] = slices.Concat(presence(r, true)[0], plans[i])
		}
	}
	return plans
}

// WithOthersPresent extends a plan by every field that the expression mentions and that the plan allows.
func (a *Planner) WithOthersPresent(plan Plan) Plan {
	var others Plan
	for _, n := range a.Mentions {
		if present := (Plan{{Node: n}}); present.agreesWith(plan.ForState(false)) && present.agreesWith(plan.ForState(true)) {
			others = append(others, present...)
		}
	}
	return append(others, plan...)
}

// Planner finds edits that make one expression true or false.
type Planner struct {
	*celsyntax.Analysis

	builder *Builder
	plans   map[planKey][]Plan
}

type analysisKey struct {
	rule       *schema.Rule
	expression *celrule.Expression
}

// Analyze returns the planner of a rule's test or of its messageExpression, which must have compiled.
func (b *Builder) Analyze(r *schema.Rule, e *celrule.Expression) *Planner {
	key := analysisKey{r, e}
	if b.analyses[key] == nil {
		b.analyses[key] = &Planner{Analysis: celsyntax.Analyze(r, e), builder: b, plans: map[planKey][]Plan{}}
	}
	return b.analyses[key]
}
