package rules

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// bypass is a way to change a field that a transition rule protects, by removing it or a field above it in between.
type bypass struct {
	builder          *pass.Builder
	test             *sample.Planner
	field, removable *schema.Node
	// start, without and end are the three states of the object.
	start, without, end map[string]any
}

// search tries a few changes of the field that the rule refuses, and keeps the states of the first that gets around it.
func (y *bypass) search() bool {
	b, holder := y.builder, y.test.Rule.Node
	values := b.Alternatives(y.field)
	if y.field == holder {
		for _, plan := range y.test.Plans(nil, false) {
			values = append(values, b.Apply(holder, b.Minimal(holder), plan.ForState(false)))
		}
	}
	values = values[:min(len(values), mostHazardPlans)]
	tries := 0
	for _, first := range values {
		for _, second := range values {
			if jsonvalue.Equal(first, second) || goesOnPurpose(y.field, first) || !y.ruleRefuses(first, second) {
				continue
			}
			works := y.try(first, second)
			tries++
			if works || tries == mostTries {
				return works
			}
		}
	}
	return false
}

func (y *bypass) setTo(value any) sample.Plan {
	return sample.Plan{{Node: y.field, Op: sample.Set, Value: value}}
}

// ruleRefuses runs the rule alone on a change of the field, which is far cheaper than building whole objects.
func (y *bypass) ruleRefuses(first, second any) bool {
	b, holder := y.builder, y.test.Rule.Node
	evaluate := func(base any) (any, error) {
		return b.Evaluate(y.test, b.Apply(holder, base, y.setTo(second)), b.Apply(holder, base, y.setTo(first)))
	}
	allowed, err := evaluate(b.Minimal(holder))
	if err != nil {
		// The rule may fail to run for lack of another field.
		allowed, _ = evaluate(b.Apply(holder, b.Minimal(holder), y.test.WithOthersPresent(nil)))
	}
	return allowed == false
}

// try reports whether the API server refuses the direct change and takes the way round.
func (y *bypass) try(first, second any) bool {
	// A transition rule that fails to run for lack of some field blocks every update, so the object then gets that field.
	const mostRounds = 4
	var needed sample.Plan
	for range mostRounds {
		blockers, built := y.build(needed, first, second)
		if !built || len(blockers) == 0 {
			return built && !y.builder.Exhausted()
		}
		more := y.fieldsToRun(blockers, needed)
		if len(more) == 0 {
			return false
		}
		needed = append(needed, more...)
	}
	return false
}

// build makes the three states, and returns what keeps them from being a bypass.
func (y *bypass) build(needed sample.Plan, first, second any) (blockers []schema.Violation, built bool) {
	b := y.builder
	y.start, _, built = b.Find(slices.Concat(needed, y.setTo(first)), nil)
	if !built {
		return nil, false
	}
	// The field may be one of several alternatives, so that another has to take its place.
	y.without, built = b.Repair(y.start, sample.Plan{{Node: y.removable, Op: sample.Remove}})
	if !built {
		return nil, false
	}
	y.end = b.Edit(y.start, y.setTo(second))
	direct := b.ValidateWrite(y.end, y.start)
	if !slices.ContainsFunc(direct, func(v schema.Violation) bool { return v.Rule == y.test.Rule && v.Err == nil }) {
		return direct, len(direct) > 0
	}
	return slices.Concat(b.ValidateWrite(y.without, y.start), b.ValidateWrite(y.end, y.without)), true
}

// fieldsToRun plans for the further optional fields that rules which failed to run read.
func (y *bypass) fieldsToRun(blockers []schema.Violation, planned sample.Plan) (more sample.Plan) {
	for _, broken := range blockers {
		if broken.Rule == nil || broken.Err == nil || celrule.Test(broken.Rule).Err != nil {
			continue
		}
		for _, n := range y.builder.Analyze(broken.Rule, celrule.Test(broken.Rule)).Mentions {
			isPlanned := slices.ContainsFunc(slices.Concat(planned, more), func(e sample.Edit) bool { return e.Node == n })
			isWanted := broken.MissingKey() == "" || broken.MissingKey() == n.Name || n.Step != schema.Property
			if isWanted && !isPlanned {
				more = append(more, sample.Edit{Node: n})
			}
		}
	}
	return more
}

// sideChanges returns what else differs between the first two states.
func (y *bypass) sideChanges() []jsonvalue.Change {
	removedAlone := y.builder.Edit(y.start, sample.Plan{{Node: y.removable, Op: sample.Remove}})
	return jsonvalue.Changes(removedAlone, y.without)
}
