package rules

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// ImmutabilityBypass finds rules on changes that removing and setting the field gets around.
var ImmutabilityBypass = &pass.Check{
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
	Run: func(p *pass.Pass) {
		for v, r := range p.Rules() {
			if !celrule.Test(r).UsesOldSelf || !r.Node.Correlatable() {
				continue
			}
			b := p.Builder(v)
			test := b.Analyze(r, celrule.Test(r))
			for _, n := range slices.Concat([]*schema.Node{r.Node}, test.Compared()) {
				// Removing an item is no change of it, and removing all of spec to change one field is too plain to report.
				removable := n.Nearest(func(m *schema.Node) bool { return m.Step != schema.Property || m.Optional() })
				direct := removable == n && slices.Contains(test.Values, n)
				if removable.Step != schema.Property || !direct && (n != r.Node || removable.Parent.Step == schema.Root) {
					continue
				}
				if states := findBypass(b, test, n, removable); states != nil {
					if f := reportBypass(p, v, r, n, removable, states); !direct || n.Name == "spec" && n.Parent.Step == schema.Root {
						f.Severity = check.Note
						f.SetField(removable.Steps())
					}
				}
			}
		}
	},
}

// findBypass tries a few changes of n that the rule refuses.
func findBypass(b *pass.Builder, test *sample.Planner, n, removable *schema.Node) []map[string]any {
	holder := test.Rule.Node
	values := b.Alternatives(n)
	if n == holder {
		for _, plan := range test.Plans(nil, false) {
			values = append(values, b.Apply(n, b.Minimal(n), plan.ForState(false)))
		}
	}
	values = values[:min(len(values), mostHazardPlans)]
	holding := func(value any) any {
		return b.Apply(holder, b.Minimal(holder), sample.Plan{{Node: n, Op: sample.Set, Value: value}})
	}
	triesLeft := 3
	for _, first := range values {
		for _, second := range values {
			if allowed, err := b.Evaluate(test, holding(second), holding(first)); err != nil || allowed != false || jsonvalue.Equal(first, second) {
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
func bypass(b *pass.Builder, r *schema.Rule, n, removable *schema.Node, first, second any) []map[string]any {
	start, _, ok := b.Find(sample.Plan{{Node: n, Op: sample.Set, Value: first}}, nil)
	if !ok {
		return nil
	}
	without := b.Edit(start, sample.Plan{{Node: removable, Op: sample.Remove}})
	if len(b.ValidateWrite(without, start)) > 0 {
		// The field may be one of several alternatives, so that another has to take its place.
		if without, _, ok = b.Find(sample.Plan{{Node: removable.Parent}, {Node: removable, Op: sample.Remove}}, nil); !ok {
			return nil
		}
	}
	end := b.Edit(start, sample.Plan{{Node: n, Op: sample.Set, Value: second}})
	refused := slices.ContainsFunc(b.ValidateWrite(end, start), func(v schema.Violation) bool { return v.Rule == r })
	if !refused || len(b.ValidateWrite(without, start)) > 0 || len(b.ValidateWrite(end, without)) > 0 || b.Exhausted() {
		return nil
	}
	return []map[string]any{start, without, end}
}

func reportBypass(p *pass.Pass, v *schema.Version, r *schema.Rule, n, removable *schema.Node, states []map[string]any) *check.Finding {
	f := p.ReportRule(v, r, ruleKey, "%s can be changed in spite of the rule `%s`: remove %s, then set it again", n.Field(), text.Shorten(r.Text()), removable.Name)
	name := removable.Identifier()
	f.SetField(n.Steps())
	f.SetCause("bypass")
	f.Note = "the rule does not refuse the field's removal or its addition; the witness is the last of the three states"
	f.Help = "on " + removable.Parent.Label() + " add the rule `!has(oldSelf." + name + ") || has(self." + name + ")`, or make the field required"
	at := sample.Locate(states[2], n)
	value, _ := at.Get(p.Builder(v).ReadBack(states[2], v))
	pass.Attach(f, states[2], check.Claim{Before: states[:2], Outcome: check.Stored, At: at, Value: value})
	return f
}
