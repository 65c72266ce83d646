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
	Explanation: "A rule with oldSelf runs only if its field is there both before and after, and one on the parent " +
		"often compares only then. It is a note if an optional parent, or all of spec, has to be removed.",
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
			b := witness.For(p, v)
			test := b.Analyze(r, r.Test())
			for _, n := range slices.Concat([]*crd.Node{r.Node}, test.Compared()) {
				// Removing an item is no change of it, and removing all of spec to change one field is too plain to report.
				removable := n.Nearest(func(m *crd.Node) bool { return m.Step != crd.Property || m.Optional() })
				direct := removable == n && slices.Contains(test.Values, n)
				if removable.Step != crd.Property || !direct && (n != r.Node || removable.Parent.Step == crd.Root) {
					continue
				}
				if states := findBypass(b, test, n, removable); states != nil {
					if f := reportBypass(p, v, r, n, removable, states); !direct || n.Name == "spec" && n.Parent.Step == crd.Root {
						f.Severity, f.Field = check.Note, removable.Field()
					}
				}
			}
		}
	},
}

// findBypass tries a few changes of n that the rule refuses.
func findBypass(b *witness.Builder, test *witness.Analysis, n, removable *crd.Node) []map[string]any {
	holder := test.Rule.Node
	values := b.Alternatives(n)
	if n == holder {
		for _, plan := range test.Plans(nil, false) {
			values = append(values, b.Apply(n, b.Minimal(n), plan.ForState(false)))
		}
	}
	values = values[:min(len(values), mostHazardPlans)]
	holding := func(value any) any {
		return b.Apply(holder, b.Minimal(holder), witness.Plan{{Node: n, Op: witness.Set, Value: value}})
	}
	triesLeft := 3
	for _, first := range values {
		for _, second := range values {
			if allowed, err := b.Evaluate(test, holding(second), holding(first)); err != nil || allowed != false || crd.Equal(first, second) {
				continue
			}
			states := bypass(b, test.Rule, n, removable, first, second)
			if triesLeft--; states != nil || triesLeft == 0 {
				return states
			}
		}
	}
	return nil
}

// bypass returns an object with the first value, without the field and with the second, if the API server
// takes these steps and refuses the direct one.
func bypass(b *witness.Builder, r *crd.Rule, n, removable *crd.Node, first, second any) []map[string]any {
	start, _, ok := b.Find(witness.Plan{{Node: n, Op: witness.Set, Value: first}}, nil)
	if !ok {
		return nil
	}
	without := b.Edit(start, witness.Plan{{Node: removable, Op: witness.Remove}})
	if len(b.JudgeWrite(without, start)) > 0 {
		// The field may be one of several alternatives, so that another has to take its place.
		if without, _, ok = b.Find(witness.Plan{{Node: removable.Parent}, {Node: removable, Op: witness.Remove}}, nil); !ok {
			return nil
		}
	}
	end := b.Edit(start, witness.Plan{{Node: n, Op: witness.Set, Value: second}})
	refused := slices.ContainsFunc(b.JudgeWrite(end, start), func(v crd.Violation) bool { return v.Rule == r })
	if !refused || len(b.JudgeWrite(without, start)) > 0 || len(b.JudgeWrite(end, without)) > 0 || b.Exhausted() {
		return nil
	}
	return []map[string]any{start, without, end}
}

func reportBypass(p *check.Pass, v *crd.Version, r *crd.Rule, n, removable *crd.Node, states []map[string]any) *check.Finding {
	f := p.ReportRule(v, r, ruleKey, "%s can be changed in spite of the rule `%s`: remove %s, then set it again", n.Field(), crd.Shorten(r.Text()), removable.Name)
	name := removable.Identifier()
	f.Cause, f.Field = "bypass", n.Field()
	f.Note = "the rule does not refuse the field's removal or its addition; the witness is the last of the three states"
	f.Help = "on " + removable.Parent.Label() + " add the rule `!has(oldSelf." + name + ") || has(self." + name + ")`, or make the field required"
	at := witness.Locate(states[2], n)
	value, _ := at.Get(witness.For(p, v).ReadBack(states[2], v))
	witness.Attach(f, states[2], check.Claim{Before: states[:2], Harm: check.Stored, At: at, Value: value})
	return f
}
