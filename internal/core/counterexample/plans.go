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
	for _, plan := range s.old.PlansToBreak(s.planner()) {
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

func (s *search) isAboutTransition() bool {
	return s.change.Rule != nil && celrule.Test(s.change.Rule).UsesOldSelf
}

func (s *search) planner() *sample.Planner {
	return s.next.Analyze(s.change.Rule, celrule.Test(s.change.Rule))
}
