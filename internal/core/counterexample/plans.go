package counterexample

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
)

// plans returns edits of an object of the old version that may run into the change, the likeliest first.
func (s *search) plans() []sample.Plan {
	c := s.change
	field, undeclared := s.from.Root().Follow(c.Path)
	var plans []sample.Plan
	switch {
	case c.Keyword == schema.RuleKeyword:
	case c.Kind == schemadiff.Default || c.Keyword == "required":
		plans = s.plansToLeaveOut(c.Path)
	case len(undeclared) > 0:
		plans = plansForUndeclared(field, undeclared)
	default:
		plans = s.plansForField(field)
	}
	if c.Rule == nil || celrule.Test(c.Rule).Err != nil {
		return plans
	}
	// A change that breaks a rule which stays needs both: its own edit, and the rest of the rule's way to false.
	var own sample.Plan
	if len(plans) > 0 && c.Kind == schemadiff.Default {
		own = plans[0]
	}
	for _, plan := range s.plansToBreak(c.Rule) {
		plans = append(plans, slices.Concat(plan, own))
	}
	return plans
}

func (s *search) plansToLeaveOut(path fieldpath.Pointer) []sample.Plan {
	if len(path) == 0 {
		return nil
	}
	holder, undeclared := s.from.Root().Follow(path[:len(path)-1])
	if len(undeclared) > 0 {
		return plansForUndeclared(holder, undeclared)
	}
	leaveOut := sample.Plan{{Node: holder}, {Node: holder, Op: sample.DropKey, Key: path[len(path)-1]}}
	if field := holder.Property(path[len(path)-1]); field != nil {
		leaveOut = append(leaveOut, sample.Edit{Node: field, Op: sample.Remove})
	}
	plans := []sample.Plan{leaveOut}
	for _, sibling := range sample.JunctorFields(holder) {
		plans = append(plans, append(sample.Plan{{Node: sibling}}, leaveOut...))
	}
	return plans
}

// anyValues has a value of each type, for a place where the old schema kept any.
var anyValues = []any{map[string]any{undeclaredKey: "a"}, "a", int64(-1), true, []any{"a"}, map[string]any{}, "not valid!"}

const undeclaredKey = "undeclared"

func plansForUndeclared(holder *schema.Node, below fieldpath.Pointer) (plans []sample.Plan) {
	for _, value := range anyValues {
		for _, key := range slices.Backward(below[1:]) {
			value = map[string]any{key: value}
		}
		plans = append(plans, sample.Plan{{Node: holder, Op: sample.AddKey, Key: below[0], Value: value}})
	}
	return plans
}

func (s *search) plansForField(field *schema.Node) (plans []sample.Plan) {
	for _, value := range s.valuesAtTheEdge(field) {
		if field.Allows(field.WithDefaults(value)) {
			plans = append(plans, sample.Plan{{Node: field, Op: sample.Set, Value: value}})
		}
	}
	plans = append(plans, sample.Plan{{Node: field}})
	if field.Type == "object" && !field.Closed() {
		plans = append(plans, plansForUndeclared(field, fieldpath.Pointer{undeclaredKey})...)
	}
	if field.Step != schema.Root {
		for _, value := range slices.Concat(s.old.Alternatives(field), anyValues) {
			if field.Allows(value) {
				plans = append(plans, sample.Plan{{Node: field, Op: sample.Set, Value: value}})
			}
		}
	}
	return append(plans, s.plansForJunctors(field)...)
}

// plansForJunctors sets each field that the new junctors name, to each of a few values, and then each two of them.
func (s *search) plansForJunctors(field *schema.Node) (plans []sample.Plan) {
	next := s.to.Root().Counterpart(field)
	if next == nil {
		return nil
	}
	var named []*schema.Node
	for _, n := range sample.JunctorFields(next) {
		if twin := field.Property(n.Name); twin != nil {
			named = append(named, twin)
		}
	}
	for _, n := range named {
		for _, value := range s.old.Alternatives(n) {
			plans = append(plans, sample.Plan{{Node: n, Op: sample.Set, Value: value}})
		}
	}
	for _, first := range named {
		for _, second := range field.Children {
			if first != second && len(plans) < mostPlansPerChange {
				plans = append(plans, sample.Plan{{Node: first}, {Node: second}})
			}
		}
	}
	return plans
}

// plansToBreak returns the ways to make a new rule false or fail that an object of the old version can take.
func (s *search) plansToBreak(r *schema.Rule) (plans []sample.Plan) {
	planner := s.next.Analyze(r, celrule.Test(r))
	reach := sample.Plan{{Node: r.Node}}
	guesses := append(planner.Plans(reach, false), reach, planner.WithOthersPresent(reach))
	for _, mentioned := range planner.Mentions {
		if mentioned.Optional() {
			// A field that is read without has() makes the rule fail; one that goes can break a transition rule.
			guesses = append(guesses,
				planner.WithOthersPresent(sample.Plan{{Node: mentioned.Parent}, {Node: mentioned, Op: sample.Remove}}),
				sample.Plan{{Node: mentioned, Old: true}, {Node: mentioned, Op: sample.Remove}})
		}
	}
	for _, guess := range guesses {
		if plan, possible := s.inOldVersion(guess); possible {
			plans = append(plans, plan)
		}
	}
	return append(plans, s.plansToVary(planner.Values)...)
}

// plansToVary gives the fields that a rule reads other values, and lists two items, as a rule on uniqueness needs.
func (s *search) plansToVary(read []*schema.Node) (plans []sample.Plan) {
	for _, n := range read {
		field := s.from.Root().Counterpart(n)
		if field == nil || field.Step == schema.Root {
			continue
		}
		values := s.old.Alternatives(field)
		if field.Item != nil {
			first, second := s.itemWith(field.Item, read, 0), s.itemWith(field.Item, read, 1)
			values = append(values, []any{first, first}, []any{first, second}, []any{second, first})
		}
		for _, value := range append(values, s.oddScalars(field)...) {
			plans = append(plans, sample.Plan{{Node: field, Op: sample.Set, Value: values[0], Old: true}, {Node: field, Op: sample.Set, Value: value}})
		}
	}
	return plans
}

// itemWith returns the i-th variant of a list's item, with every field that a rule reads.
func (s *search) itemWith(item *schema.Node, read []*schema.Node, i int) any {
	var present sample.Plan
	for _, n := range read {
		if field := s.from.Root().Counterpart(n); field != nil && field.Within(item) {
			present = append(present, sample.Edit{Node: field})
		}
	}
	return s.old.Apply(item, s.old.Variant(item, i), present)
}

// inOldVersion moves a plan to the fields of the old version. That fails if it sets a field which is new.
func (s *search) inOldVersion(plan sample.Plan) (moved sample.Plan, possible bool) {
	for _, edit := range plan {
		field := s.from.Root().Counterpart(edit.Node)
		switch {
		case field != nil && field.Type == edit.Node.Type:
			edit.Node = field
			moved = append(moved, edit)
		case field == nil && edit.Op != sample.Remove && edit.Op != sample.Present && !edit.Node.HasDefault():
			return nil, false
		}
	}
	return moved, true
}

func (s *search) isAboutTransition() bool {
	return s.change.Rule != nil && celrule.Test(s.change.Rule).UsesOldSelf
}

func (s *search) withFieldsOfRule(plan sample.Plan) sample.Plan {
	present, _ := s.inOldVersion(s.next.Analyze(s.change.Rule, celrule.Test(s.change.Rule)).WithOthersPresent(nil))
	return append(present, plan...)
}
