package sample

import (
	"cmp"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/text"
)

// deriveTest plans for the calls that test one field against constants.
func (a *Planner) deriveTest(call ast.CallExpr, want bool) ([]Plan, bool) {
	name, args := call.FunctionName(), celsyntax.Operands(call)
	if len(args) == 0 {
		return nil, false
	}
	ref, isRef := a.Ref(args[0])
	if name == "hasValue" && isRef && ref.Node != a.Rule.Node {
		return presence(ref, want), true
	}
	if len(args) != 2 {
		return nil, false
	}
	if holds, compares := celsyntax.Orderings[name]; compares {
		if celsyntax.Constant(args[0]) != nil {
			args, holds[0], holds[2] = []ast.Expr{args[1], args[0]}, holds[2], holds[0]
		}
		return a.deriveComparison(args[0], celsyntax.Constant(args[1]), func(order int) bool { return holds[order+1] == want })
	}
	if name == operators.In {
		return a.deriveMembership(args[0], args[1], want)
	}
	constant, isString := celsyntax.Constant(args[1]).(string)
	if test := celsyntax.StringTests[name]; test != nil && isRef && isString {
		values := []any{constant, constant + "a", "a" + constant}
		if name == "matches" && want {
			s, _ := a.builder.Shortest(pattern.Language{Patterns: []string{constant}, Least: 1, Most: mostElements})
			values = []any{s}
		}
		return a.valuesWhere(ref, append(values, "-"), func(value any) bool {
			s, ok := value.(string)
			return ok && test(s, constant) == want
		}), true
	}
	return nil, false
}

func (a *Planner) deriveComparison(subject ast.Expr, constant any, wanted func(order int) bool) ([]Plan, bool) {
	whole, isWhole := constant.(int64)
	if call := subject.AsCall(); call.FunctionName() == "size" && isWhole {
		sized := celsyntax.Operands(call)[0]
		ref, isRef := a.Ref(sized)
		if !isRef || ref.IsKey || sized.Kind() == ast.ComprehensionKind {
			return nil, false
		}
		var plans []Plan
		least, most := ref.Node.SizeRange()
		for _, size := range slices.Compact([]int64{least, max(least, 1), whole, whole + 1}) {
			if size >= least && size <= min(most, mostElements) && wanted(cmp.Compare(size, whole)) {
				plans = append(plans, Plan{{Node: ref.Node, Op: Resize, Size: int(size), Old: ref.Old}})
			}
		}
		return plans, true
	}
	ref, isRef := a.Ref(subject)
	if !isRef || constant == nil {
		return nil, false
	}
	values := []any{constant}
	if isWhole {
		values = append(values, whole+1, whole-1)
	} else if fraction, ok := constant.(float64); ok {
		values = append(values, fraction+1, fraction-1)
	}
	return a.valuesWhere(ref, values, func(value any) bool { return wanted(compare(value, constant)) }), true
}

func compare(a, b any) int {
	x, aIsNumber := asNumber(a)
	y, bIsNumber := asNumber(b)
	if aIsNumber && bIsNumber {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(text.ShowWhole(a), text.ShowWhole(b))
}

func asNumber(value any) (float64, bool) {
	if whole, ok := value.(int64); ok {
		return float64(whole), true
	}
	fraction, ok := value.(float64)
	return fraction, ok
}

func (a *Planner) deriveMembership(member, collection ast.Expr, want bool) ([]Plan, bool) {
	if ref, isRef := a.Ref(member); isRef {
		values, constant := celsyntax.Literals(collection)
		if !constant {
			return nil, false
		}
		return a.valuesWhere(ref, values, func(value any) bool {
			return slices.ContainsFunc(values, func(listed any) bool { return jsonvalue.Equal(listed, value) }) == want
		}), true
	}
	ref, isRef := a.Ref(collection)
	if !isRef || ref.Node.Element() == nil || celsyntax.Constant(member) == nil {
		return nil, false
	}
	element := celsyntax.Ref{Node: ref.Node.Element(), Old: ref.Old}
	switch key, _ := celsyntax.Constant(member).(string); {
	case ref.Node.MapValue != nil:
		element.Key = key
		return presence(element, want), true
	case want:
		return oneOf(element, []any{celsyntax.Constant(member)}), true
	default:
		return presence(ref, true), true
	}
}

// valuesWhere plans to give the field one of the values, or of its usual ones, that passes a test.
func (a *Planner) valuesWhere(ref celsyntax.Ref, values []any, passes func(any) bool) []Plan {
	usual := []any{mapKey(0)}
	if !ref.IsKey {
		usual = a.builder.Alternatives(ref.Node)
	}
	var chosen []any
	for _, value := range slices.Concat(usual, values) {
		if passes(value) && !slices.ContainsFunc(chosen, func(other any) bool { return jsonvalue.Equal(other, value) }) {
			chosen = append(chosen, value)
		}
	}
	return oneOf(ref, chosen)
}
