package sample

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// The limits of one search.
const (
	mostSearchAttempts = 120
	mostRepairs        = 10
)

// Expectation tells the violations that a witness is meant to show from those that must be repaired.
type Expectation func(*schema.Violation) bool

// Find returns a whole object with the edits made. With no expectation it is valid. With one it breaks
// at least one expected constraint and no other, and these are returned too.
func (b *Builder) Find(plan Plan, expect Expectation) (object map[string]any, shown []schema.Violation, ok bool) {
	root := b.version.Root()
	s := &search{Builder: b, top: root, expect: expect, pinned: plan}
	value, ok := s.find(b.Minimal(root))
	if !ok {
		return nil, nil, false
	}
	return cloneObject(value), s.shown, true
}

// FindWrite is Find for a create or for an update. For an update it also returns the valid state before,
// which has the edits that are meant for that. It returns no violation if it finds nothing.
func (b *Builder) FindWrite(plan Plan, update bool, expect Expectation) (object map[string]any, before []map[string]any, shown []schema.Violation) {
	if !update {
		object, shown, _ = b.Find(plan.ForState(false), expect)
		return object, nil, shown
	}
	old, _, ok := b.Find(plan.ForState(true), nil)
	if !ok {
		return nil, nil, nil
	}
	object = b.Edit(old, plan.ForState(false))
	shown = b.ValidateWrite(object, old)
	if slices.ContainsFunc(shown, func(v schema.Violation) bool { return !expect(&v) }) {
		return nil, nil, nil
	}
	return object, []map[string]any{old}, shown
}

// Repair makes the edits in a whole object, and then as few others as it takes for the object to be valid.
func (b *Builder) Repair(object map[string]any, plan Plan) (map[string]any, bool) {
	value, ok := (&search{Builder: b, top: b.version.Root(), pinned: plan}).find(object)
	return cloneObject(value), ok
}

// RepairValue is Repair for a value of n.
func (b *Builder) RepairValue(n *schema.Node, value any, plan Plan) (any, bool) {
	return (&search{Builder: b, top: n, pinned: plan}).find(value)
}

// Edit is Apply for a whole object.
func (b *Builder) Edit(object map[string]any, plan Plan) map[string]any {
	return cloneObject(b.Apply(b.version.Root(), object, plan))
}

// FindValue returns a valid value of n with the edits made.
func (b *Builder) FindValue(n *schema.Node, plan Plan) (any, bool) {
	return (&search{Builder: b, top: n, pinned: plan}).find(b.Minimal(n))
}

type search struct {
	*Builder
	top    *schema.Node
	expect Expectation
	// pinned holds the edits that were asked for, which no repair may undo.
	pinned   Plan
	attempts int
	shown    []schema.Violation
}

// find makes the pinned edits and then repairs one violation after another, depth first.
func (s *search) find(value any) (any, bool) {
	if s.Exhausted() {
		return nil, false
	}
	value = s.Apply(s.top, value, s.pinned)
	return s.repair(value, s.validate(value), s.pinned, 0)
}

// repair avoids going round in circles by never contradicting an edit that it has made.
func (s *search) repair(value any, violations []schema.Violation, made Plan, depth int) (any, bool) {
	next := slices.IndexFunc(violations, func(v schema.Violation) bool { return s.expect == nil || !s.expect(&v) })
	if next < 0 {
		s.shown = violations
		return value, !s.Exhausted() && (s.expect == nil || len(violations) > 0)
	}
	broken := violations[next]
	for _, plan := range s.repairsOf(broken) {
		if depth >= mostRepairs || s.attempts >= mostSearchAttempts || s.Exhausted() {
			break
		}
		plan = plan.ForState(false)
		if len(plan) == 0 || !plan.agreesWith(made) {
			continue
		}
		repaired := s.Apply(s.top, value, slices.Concat(plan, s.pinned))
		remaining := s.validate(repaired)
		if slices.ContainsFunc(remaining, func(v schema.Violation) bool { return sameConstraint(v, broken) }) {
			continue
		}
		valid, ok := s.repair(repaired, remaining, slices.Concat(made, plan), depth+1)
		if ok {
			return valid, true
		}
	}
	return nil, false
}

func sameConstraint(a, b schema.Violation) bool {
	return a.Node == b.Node && a.Keyword == b.Keyword && a.Key == b.Key && a.Rule == b.Rule
}

func (s *search) validate(value any) []schema.Violation {
	s.attempts++
	if s.top.Step == schema.Root {
		return s.ValidateWrite(cloneObject(value), nil)
	}
	return s.Validate(s.top, value)
}

// repairsOf returns the plans that may repair a violation, the likeliest first.
func (b *Builder) repairsOf(v schema.Violation) []Plan {
	n := v.Node
	switch v.Keyword {
	case schema.RuleKeyword:
		if celrule.Test(v.Rule).Err != nil {
			return nil
		}
		a := b.Analyze(v.Rule, celrule.Test(v.Rule))
		plans := a.Plans(nil, true)
		// Several tests of one string each want a value of their own, so one that meets them all is searched for.
		for _, m := range a.Values {
			if patterns := a.Patterns(m); len(patterns) > 0 {
				s, _ := b.matching(m, leastSize(m), patterns...)
				plans = append(plans, Plan{{Node: m, Op: Set, Value: s}})
			}
		}
		return plans
	case "required":
		return []Plan{{{Node: n, Op: AddKey, Key: v.Key}}}
	case "allOf", "anyOf", "oneOf", "not":
		return b.junctorRepairs(n, n.Limits)
	case "minItems", "minProperties":
		return []Plan{{{Node: n, Op: Resize, Size: leastSize(n)}}}
	case "maxProperties":
		var plans []Plan
		for _, child := range n.Children {
			plans = append(plans, removal(child)...)
		}
		return plans
	default:
		return append([]Plan{{{Node: n, Op: Set, Value: b.Minimal(n)}}}, removal(n)...)
	}
}

func removal(n *schema.Node) []Plan {
	if !n.Optional() {
		return nil
	}
	return []Plan{{{Node: n, Op: Remove}}}
}

// Within expects whatever a value breaks at or below n.
func Within(n *schema.Node) Expectation {
	return func(v *schema.Violation) bool { return v.Node.Within(n) }
}
