package sample

import (
	"cmp"
	"math"
	"slices"

	"github.com/google/cel-go/common/ast"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// The rule that the functions of this file are given may be of another version than the builder's.

// PlansToBreak returns edits that may make a rule false or fail, the likeliest first.
func (b *Builder) PlansToBreak(rule *Planner) (plans []Plan) {
	reach := Plan{{Node: rule.Rule.Node}}
	guesses := append(rule.Plans(reach, false), reach, rule.WithOthersPresent(reach))
	for _, mentioned := range rule.Mentions {
		if mentioned.Optional() {
			// A field that is read without has() makes the rule fail; one that goes can break a transition rule.
			guesses = append(guesses,
				rule.WithOthersPresent(Plan{{Node: mentioned.Parent}, {Node: mentioned, Op: Remove}}),
				Plan{{Node: mentioned, Old: true}, {Node: mentioned, Op: Remove}})
		}
	}
	for _, guess := range guesses {
		if plan, possible := b.inOwnVersion(guess); possible {
			plans = append(plans, plan)
		}
	}
	return slices.Concat(plans, b.plansToVary(rule.Values), b.plansToPair(rule, plans), b.plansToSplice(rule))
}

// plansToPair gives a list two of the items that other plans give it, for a rule that relates different items.
func (b *Builder) plansToPair(rule *Planner, single []Plan) (plans []Plan) {
	const mostItems = 5
	list := b.version.Root().Counterpart(rule.Subject())
	list = list.Nearest(func(above *schema.Node) bool { return above.Item != nil })
	if list == nil {
		return nil
	}
	var items []any
	for _, plan := range slices.Concat(b.plansForEachTest(rule), single[:min(len(single), mostItems)]) {
		item, _ := b.FindValue(list.Item, plan.ForState(false))
		if item != nil && len(items) < mostItems && !slices.ContainsFunc(items, func(known any) bool { return jsonvalue.Equal(known, item) }) {
			items = append(items, item)
		}
	}
	for i, first := range items {
		for j, second := range items {
			if i != j {
				plans = append(plans, Plan{{Node: list, Op: Set, Value: []any{first, second}}})
			}
		}
	}
	return plans
}

// plansForEachTest returns a way to make each loop of a rule find an item.
func (b *Builder) plansForEachTest(rule *Planner) (plans []Plan) {
	for _, part := range partsWithin(rule.Root()) {
		if part.Kind() != ast.ComprehensionKind {
			continue
		}
		if _, predicate := celsyntax.MacroOf(part.AsComprehension()); predicate != nil {
			guesses := rule.toMake(predicate, true)
			for _, guess := range guesses[:min(len(guesses), 1)] {
				if plan, possible := b.inOwnVersion(guess); possible {
					plans = append(plans, plan)
				}
			}
		}
	}
	return plans
}

// plansToSplice joins the strings of a rule to a valid value of each string that it reads, and to each other.
// Other rules on the field often refuse such a string by itself.
func (b *Builder) plansToSplice(rule *Planner) (plans []Plan) {
	const mostConstants = 4
	var constants []string
	for _, part := range partsWithin(rule.Root()) {
		if constant, isString := celsyntax.Constant(part).(string); isString && constant != "" {
			constants = append(constants, constant)
		}
	}
	constants = constants[max(len(constants)-mostConstants, 0):]
	for _, n := range rule.Values {
		field := b.version.Root().Counterpart(n)
		if field == nil || field.Type != "string" || len(field.Limits.Enum) > 0 {
			continue
		}
		valid, _ := cmp.Or(field.Default.Object, b.Minimal(field)).(string)
		for _, constant := range constants {
			for _, spliced := range []string{valid + constant, constant + valid, constants[0] + "a" + constant} {
				if field.Allows(spliced) {
					plans = append(plans, Plan{{Node: field, Op: Set, Value: spliced}})
				}
			}
		}
	}
	return plans
}

func partsWithin(e ast.Expr) []ast.Expr {
	all := []ast.Expr{e}
	for _, part := range celsyntax.Parts(e) {
		all = append(all, partsWithin(part)...)
	}
	return all
}

// plansToVary gives the fields that a rule reads other values, and lists two items, as a rule on uniqueness needs.
func (b *Builder) plansToVary(read []*schema.Node) (plans []Plan) {
	for _, n := range read {
		field := b.version.Root().Counterpart(n)
		if field == nil || field.Step == schema.Root {
			continue
		}
		values := b.Alternatives(field)
		if field.Item != nil {
			first, second := b.itemWith(field.Item, read, 0), b.itemWith(field.Item, read, 1)
			values = append(values, []any{first, first}, []any{first, second}, []any{second, first})
		}
		for _, value := range append(values, b.OddScalars(field)...) {
			plans = append(plans, Plan{{Node: field, Op: Set, Value: values[0], Old: true}, {Node: field, Op: Set, Value: value}})
		}
	}
	return plans
}

// itemWith returns the i-th variant of a list's item, with every field that a rule reads.
func (b *Builder) itemWith(item *schema.Node, read []*schema.Node, i int) any {
	var present Plan
	for _, n := range read {
		if field := b.version.Root().Counterpart(n); field != nil && field.Within(item) {
			present = append(present, Edit{Node: field})
		}
	}
	return b.Apply(item, b.Variant(item, i), present)
}

// OddScalars returns strings and numbers that a field allows, and that a stricter schema or a rule is likely to refuse.
func (b *Builder) OddScalars(field *schema.Node) []any {
	odd := []any{"not valid!", "", "A", "1ms", int64(-1), int64(0), int64(1000), int64(math.MaxInt32) + 1, 0.5, math.MaxFloat64}
	if field.XIntOrString {
		odd = append(odd, b.Number(field), b.Text(field))
	}
	return slices.DeleteFunc(odd, func(value any) bool { return !field.Allows(value) })
}

// inOwnVersion moves a plan to the fields of the builder's version. That fails if it sets a field which is not there.
func (b *Builder) inOwnVersion(plan Plan) (moved Plan, possible bool) {
	for _, edit := range plan {
		field := b.version.Root().Counterpart(edit.Node)
		switch {
		case field != nil && field.Type == edit.Node.Type:
			edit.Node = field
			moved = append(moved, edit)
		case field == nil && edit.Op != Remove && edit.Op != Present && !edit.Node.HasDefault():
			return nil, false
		}
	}
	return moved, true
}

// WithFieldsOf extends a plan by every field that a rule mentions.
func (b *Builder) WithFieldsOf(rule *Planner, plan Plan) Plan {
	present, _ := b.inOwnVersion(rule.WithOthersPresent(nil))
	return append(present, plan...)
}

// WithLongerLists returns an object, and then forms of it that repeat the first item of the lists which a rule reads.
func (b *Builder) WithLongerLists(rule *Planner, object map[string]any) []map[string]any {
	const longestRepeated = 64
	forms := []map[string]any{object}
	// Inner lists are mentioned later, and grow first so that the outer ones repeat them.
	for _, n := range slices.Backward(rule.Mentions) {
		list := b.version.Root().Counterpart(n)
		if list == nil || list.Item == nil {
			continue
		}
		value, _ := Locate(object, list).Get(object)
		items, _ := value.([]any)
		_, most := list.SizeRange()
		if len(items) == 0 || most < 2 || jsonvalue.Size(object) > mostGrownBytes/longestRepeated {
			continue
		}
		for _, count := range slices.Compact([]int64{2, min(most, 3), min(most, longestRepeated)}) {
			forms = append(forms, b.Edit(object, Plan{{Node: list, Op: Set, Value: slices.Repeat(items[:1], int(count))}}))
		}
		object = forms[len(forms)-1]
	}
	return forms
}
