package rules

import (
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// failsToRun finds rules that end in an error, and not in true or false, on an object that the schema allows.
var failsToRun = &pass.Check{
	Name:     "cel-fails-to-run",
	Severity: check.Warning,
	Summary:  "A rule fails to run on an object that the schema allows.",
	Explanation: "It reads an optional field, a map's key, a list's item or a part of a split string that is not there, divides by zero, " +
		"converts a string that the schema allows and int(), duration(), quantity() or the like does not, or gives a function a null or the " +
		"wrong half of an int-or-string. The object is refused with an error such as \"no such key\", and a stored one cannot be " +
		"updated at all. It is a note if no whole witness shows it, or if a string has no pattern and its own rule converts it, " +
		"since the failure is then how the rule refuses other strings.",
	Example: `storage:
  type: object
  properties:
    tier: {type: string}
    region: {type: string}
  x-kubernetes-validations:
  - rule: self.tier != 'remote' || has(self.region)`,
	Remedy:  "Guard the read, as in `!has(self.tier) || ...`, or make the field required.",
	Propose: proposeGuards,
	Run: func(p *pass.Pass) {
		known := map[fault]*failingWrite{}
		for v, r := range p.Rules() {
			findFailures(p, v, r, known)
		}
	},
}

// fault is one way in which rules may fail on one field.
type fault struct {
	field *schema.Node
	kind  *hazardKind
}

// failingWrite is a write that is refused for nothing but rules that fail to run.
type failingWrite struct {
	object   map[string]any
	before   []map[string]any
	failures []schema.Violation
}

// failureOf returns how a rule fails on the write, if that is the hazard's doing. Otherwise it returns nil.
func (w *failingWrite) failureOf(r *schema.Rule, h hazard) *schema.Violation {
	if w == nil {
		return nil
	}
	i := slices.IndexFunc(w.failures, func(v schema.Violation) bool { return v.Rule == r && h.explains(&v) })
	if i < 0 {
		return nil
	}
	return &w.failures[i]
}

// findFailures reports each way in which one rule fails to run. known holds the last witness of each fault,
// which often shows it in the next rule too.
func findFailures(p *pass.Pass, v *schema.Version, r *schema.Rule, known map[fault]*failingWrite) {
	proven := map[fault]bool{}
	b := p.Builder(v)
	a := b.Analyze(r, celrule.Test(r))
	for _, h := range hazardsOf(b, a) {
		key := fault{h.node, h.kind}
		if proven[key] || b.Exhausted() {
			continue
		}
		fails, write := true, known[key]
		if write.failureOf(r, h) == nil {
			fails, write = h.try(b, a)
		}
		if write != nil {
			proven[key], known[key] = true, write
		}
		if write != nil || fails && !h.kind.needsWitness {
			h.report(p, v, a, write)
		}
	}
}

// report adds the finding, which is a note if write is nil.
func (h hazard) report(p *pass.Pass, v *schema.Version, a *sample.Planner, write *failingWrite) {
	f := p.ReportRule(v, a.Rule, ruleKey, "the rule `%s` fails to run when %s %s", a.Excerpt(h.part), h.node.Label(), h.kind.when)
	f.SetField(h.node.Steps())
	f.SetCause(h.kind.tag, a.Rule.Text())
	f.Help = h.kind.help
	if write == nil || h.kind == unconstrainedText && len(h.node.Rules) > 0 {
		f.Severity = check.Note
	}
	if write == nil {
		return
	}
	claim := pass.RefusalFor(write.failureOf(a.Rule, h))
	claim.Before = write.before
	f.Note = "the API server refuses the object with \"" + claim.Error + "\""
	pass.Attach(f, write.object, claim)
}

// try reports whether the hazard makes the rule fail on some value, and returns a whole write that shows it, or nil.
func (h hazard) try(b *pass.Builder, a *sample.Planner) (fails bool, write *failingWrite) {
	for _, plan := range h.plans(a) {
		if b.Exhausted() || !h.failsAlone(b, a, plan) {
			continue
		}
		fails = true
		write = h.findWrite(b, a.Rule, plan)
		if write != nil {
			break
		}
	}
	return fails, write
}

func (h hazard) isUpdate(r *schema.Rule) bool { return celrule.Test(r).UsesOldSelf && !h.kind.onCreate }

// states returns the rule's own value after a plan, and the one before if the rule compares them.
func (h hazard) states(b *pass.Builder, r *schema.Rule, plan sample.Plan) (value, old any, allowed bool) {
	n := r.Node
	value = b.Apply(n, b.Minimal(n), plan.ForState(false))
	if h.isUpdate(r) {
		old = b.Apply(n, b.Minimal(n), plan.ForState(true))
	}
	return value, old, !slices.ContainsFunc(n.Violations(n.WithDefaults(value)), func(v schema.Violation) bool { return v.Node == h.node })
}

// failsAlone tries the expression on its own field, which is far cheaper than building a whole object.
func (h hazard) failsAlone(b *pass.Builder, a *sample.Planner, plan sample.Plan) bool {
	value, old, allowed := h.states(b, a.Rule, plan)
	if !allowed {
		return false
	}
	_, err := b.Evaluate(a, value, old)
	return h.explains(&schema.Violation{Rule: a.Rule, Err: err})
}

// explains reports whether a violation is a failure of the hazard's kind.
func (h hazard) explains(v *schema.Violation) bool {
	if v.Rule == nil || v.Err == nil {
		return false
	}
	switch h.kind {
	case missingField:
		return v.MissingKey() == h.node.Name
	case patternTooWide, unconstrainedText:
		return conversionError.MatchString(v.Err.Error())
	default:
		return strings.Contains(v.Err.Error(), h.kind.failure)
	}
}

// findWrite looks for a write on which the rule fails, and returns nil if it finds none. It prefers one with no other failure.
func (h hazard) findWrite(b *pass.Builder, r *schema.Rule, plan sample.Plan) *failingWrite {
	plan = append(sample.Plan{{Node: r.Node}}, plan...)
	anyFailure := func(v *schema.Violation) bool { return v.Rule != nil && v.Err != nil }
	for _, expect := range []sample.Expectation{h.explains, anyFailure} {
		write := &failingWrite{}
		write.object, write.before, write.failures = b.FindWrite(plan, h.isUpdate(r), expect)
		if write.failureOf(r, h) != nil {
			return write
		}
	}
	return nil
}
