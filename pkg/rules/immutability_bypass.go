package rules

import (
	"slices"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

// ImmutabilityBypass finds rules on changes that removing and setting the field gets around.
var ImmutabilityBypass = &check.Check{
	Name:     "cel-immutability-bypass",
	Severity: check.Warning,
	Summary:  "A rule that forbids changing a field does not stop anyone from removing it and setting it again.",
	Explanation: "A rule with oldSelf runs only if its field is there both before and after. It is a note if the field " +
		"itself is required and only an optional parent can be removed.",
	Example: `zone:
  type: string
  maxLength: 63
  x-kubernetes-validations:
  - rule: self == oldSelf`,
	Remedy: "On the parent, add the rule `!has(oldSelf.zone) || has(self.zone)`, or make the field required.",
	Run: func(p *check.Pass) {
		for v, r := range p.Rules() {
			if !r.Test().UsesOldSelf || !r.Node.Correlatable() {
				continue
			}
			// Removing an item is no change of it, and removing all of spec is too plain to report.
			removable := r.Node.Nearest(func(n *crd.Node) bool { return n.Step != crd.Property || n.Optional() })
			if removable.Step == crd.Property && (removable.Parent.Step != crd.Root || removable == r.Node && removable.Type != "object") {
				checkBypass(p, v, r, removable)
			}
		}
	},
}

func checkBypass(p *check.Pass, v *crd.Version, r *crd.Rule, removable *crd.Node) {
	b, n := witness.For(p, v), r.Node
	test := b.Analyze(r, r.Test())
	values := b.Alternatives(n)
	for _, plan := range test.Plans(nil, false) {
		values = append(values, b.Apply(n, b.Minimal(n), plan.ForState(false)))
	}
	values = values[:min(len(values), mostHazardPlans)]
	tries := 0
	for _, first := range values {
		for _, second := range values {
			if allowed, err := b.Evaluate(test, second, first); err != nil || allowed != false || crd.Equal(first, second) {
				continue
			}
			if states := bypass(b, r, removable, first, second); states != nil {
				reportBypass(p, v, r, removable, states)
				return
			}
			const mostTries = 3
			if tries++; tries == mostTries {
				return
			}
		}
	}
}

// bypass returns an object with the first value, without the field and with the second, if the API server
// takes these steps and refuses the direct one.
func bypass(b *witness.Builder, r *crd.Rule, removable *crd.Node, first, second any) []map[string]any {
	start, _, ok := b.Find(witness.Plan{{Node: r.Node, Op: witness.Set, Value: first}}, nil)
	if !ok {
		return nil
	}
	without := b.Edit(start, witness.Plan{{Node: removable, Op: witness.Remove}})
	end := b.Edit(start, witness.Plan{{Node: r.Node, Op: witness.Set, Value: second}})
	refused := slices.ContainsFunc(b.JudgeWrite(end, start), func(v crd.Violation) bool { return v.Rule == r })
	if !refused || len(b.JudgeWrite(without, start)) > 0 || len(b.JudgeWrite(end, without)) > 0 || b.Exhausted() {
		return nil
	}
	return []map[string]any{start, without, end}
}

func reportBypass(p *check.Pass, v *crd.Version, r *crd.Rule, removable *crd.Node, states []map[string]any) {
	f := p.ReportRule(v, r, ruleKey, "%s can be changed in spite of the rule `%s`: remove %s, then set it again", r.Node.Field(), crd.Shorten(r.Text()), removable.Name)
	name := removable.Identifier()
	f.Cause = "bypass"
	f.Note = "a rule with oldSelf does not run when its field is removed or added; the witness is the last of the three states"
	f.Help = "on " + removable.Parent.Label() + " add the rule `!has(oldSelf." + name + ") || has(self." + name + ")`, or make the field required"
	if removable != r.Node {
		f.Severity, f.Field = check.Note, removable.Field()
	}
	at := witness.Locate(states[2], r.Node)
	value, _ := at.Get(witness.For(p, v).ReadBack(states[2], v))
	witness.Attach(f, states[2], check.Claim{Before: states[:2], Harm: check.Stored, At: at, Value: value})
}
