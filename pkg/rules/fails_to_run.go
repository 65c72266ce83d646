package rules

import (
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// FailsToRun finds rules that end in an error, and not in true or false, on an object that the schema allows.
var FailsToRun = &pass.Check{
	Name:     "cel-fails-to-run",
	Severity: check.Warning,
	Summary:  "A rule fails to run on an object that the schema allows.",
	Explanation: "It reads an optional field, a map's key or a list's item that is not there, divides by zero, converts a string " +
		"that the pattern allows and int() or duration() does not, or gives a function a null or the wrong half of an int-or-string. The object is refused with an error such as " +
		"\"no such key\", and a stored one can no longer be updated at all. It is a note if no whole witness shows it.",
	Example: `storage:
  type: object
  properties:
    tier: {type: string}
    region: {type: string}
  x-kubernetes-validations:
  - rule: self.tier != 'remote' || has(self.region)`,
	Remedy: "Guard the read, as in `!has(self.tier) || ...`, or make the field required.",
	Run: func(p *pass.Pass) {
		type cause struct {
			field *schema.Node
			kind  *hazardKind
		}
		proven := map[cause]bool{}
		for v, r := range p.Rules() {
			b := p.Builder(v)
			a := b.Analyze(r, celrule.Test(r))
			for _, h := range hazardsOf(b, a) {
				if key := (cause{h.node, h.kind}); !proven[key] && !b.Exhausted() {
					proven[key] = tryHazard(p, v, a, h)
				}
			}
		}
	},
}

func tryHazard(p *pass.Pass, v *schema.Version, a *sample.Planner, h hazard) (proven bool) {
	b, r := p.Builder(v), a.Rule
	var f *check.Finding
	for _, plan := range h.plans(a) {
		if b.Exhausted() || !h.failsAlone(b, a, plan) {
			continue
		}
		if f == nil {
			f = p.ReportRule(v, r, ruleKey, "the rule `%s` fails to run when %s %s", text.Shorten(r.Text()), h.node.Label(), h.kind.when)
			f.Help, f.Severity = h.kind.help, check.Note
			f.SetField(h.node.Steps())
			f.SetCause(h.kind.tag)
		}
		if h.prove(b, f, r, plan) {
			f.Severity, f.Note = check.Warning, "the API server refuses the object with \""+f.Claim.Error+"\""
			return true
		}
	}
	return false
}

func (h hazard) isUpdate(r *schema.Rule) bool { return celrule.Test(r).UsesOldSelf && !h.kind.onCreate }

// states returns the rule's own value after a plan, and the one before if the rule compares them.
func (h hazard) states(b *pass.Builder, r *schema.Rule, plan sample.Plan) (value, old any, allowed bool) {
	n := r.Node
	if value = b.Apply(n, b.Minimal(n), plan.ForState(false)); h.isUpdate(r) {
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

func (h hazard) explains(v *schema.Violation) bool {
	return v.Rule != nil && v.Err != nil && strings.Contains(v.Err.Error(), h.kind.failure) &&
		(h.kind != missingField || v.MissingKey() == h.node.Name)
}

// prove looks for a whole object that nothing but such failures keep out. It prefers one with no other failure.
func (h hazard) prove(b *pass.Builder, f *check.Finding, r *schema.Rule, plan sample.Plan) bool {
	plan = append(sample.Plan{{Node: r.Node}}, plan...)
	anyFailure := func(v *schema.Violation) bool { return v.Rule != nil && v.Err != nil }
	for _, expect := range []sample.Expectation{h.explains, anyFailure} {
		object, before, shown := b.FindWrite(plan, h.isUpdate(r), expect)
		if i := slices.IndexFunc(shown, func(v schema.Violation) bool { return v.Rule == r && h.explains(&v) }); i >= 0 {
			claim := pass.RefusalFor(&shown[i])
			claim.Before = before
			pass.Attach(f, object, claim)
			return true
		}
	}
	return false
}
