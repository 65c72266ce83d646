package rules

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// immutabilityBypass finds rules on changes that removing and setting the field gets around.
var immutabilityBypass = &pass.Check{
	Name:     "cel-immutability-bypass",
	Severity: check.Warning,
	Summary:  "A rule that forbids changing a field does not stop anyone from removing it and setting it again.",
	Explanation: "A rule with oldSelf runs only if its field is there both before and after, and one on the parent " +
		"often compares only then. It is a note if an optional parent, or all of spec, has to be removed, or if " +
		"another field has to change with it.",
	Example: `zone:
  type: string
  maxLength: 63
  x-kubernetes-validations:
  - rule: self == oldSelf`,
	Remedy: "On the parent, add a rule that forbids the removal, or make the field required. The rule must allow for a Go " +
		"client that leaves out false, 0 or an empty value; the help of the finding spells it out.",
	Propose: proposeKeeper,
	Run: func(p *pass.Pass) {
		parentTries := map[*schema.Node]int{}
		for v, r := range p.Rules() {
			if celrule.Test(r).UsesOldSelf && r.Node.Correlatable() {
				findBypasses(p, v, r, parentTries)
			}
		}
	},
}

// mostTries bounds the whole objects that are tried for one field, and the fields that are tried for one parent.
const mostTries = 3

// findBypasses tries each field that a transition rule protects. parentTries counts how often the removal of
// each parent was tried, since one note on it covers all the fields below.
func findBypasses(p *pass.Pass, v *schema.Version, r *schema.Rule, parentTries map[*schema.Node]int) {
	b := p.Builder(v)
	test := b.Analyze(r, celrule.Test(r))
	for _, n := range slices.Concat([]*schema.Node{r.Node}, test.Compared()) {
		removable := n.Nearest(func(m *schema.Node) bool { return m.Step != schema.Property || m.Optional() })
		if removable.Step != schema.Property {
			continue // Removing an item is no change of it.
		}
		isSpec := n.Name == "spec" && n.Parent.Step == schema.Root
		isDirect := removable == n && slices.Contains(test.Values, n) && !isSpec
		if !isDirect {
			if parentTries[removable] >= mostTries {
				continue
			}
			parentTries[removable]++
		}
		found := bypass{builder: b, test: test, field: n, removable: removable}
		works := found.search()
		if !works {
			continue
		}
		f := found.report(p, v)
		if !isDirect {
			parentTries[removable] = mostTries
			f.Severity = check.Note
			f.SetField(removable.Steps())
		}
	}
}

func (y *bypass) report(p *pass.Pass, v *schema.Version) *check.Finding {
	step := "remove " + y.removable.Name
	if y.removable.AlwaysThere() {
		step = "set " + y.removable.Name + " to null"
	}
	var others []string
	changesOthers := false
	for _, change := range y.sideChanges() {
		others = append(others, change.At.String())
		changesOthers = changesOthers || !change.Added
	}
	if len(others) > 0 {
		step += " along with a change of " + text.List(others)
	}
	f := p.ReportRule(v, y.test.Rule, ruleKey, "%s can be changed in spite of the rule `%s`: %s, then set it again", y.field.Field(), y.test.ExcerptAbout(y.field), step)
	f.SetField(y.field.Steps())
	f.SetCause("bypass")
	if changesOthers {
		f.Severity = check.Note // A field that goes only with a change of mode may be meant to.
	}
	f.Note = "the rule does not refuse the field's removal or its addition"
	f.Help = keeperOf(protectedField(y.removable, y.test.Rule)).description() + ", or make the field required"
	at := sample.Locate(y.end, y.field)
	value, _ := at.Get(y.builder.ReadBack(y.end, v))
	pass.Attach(f, y.end, check.Claim{Before: []map[string]any{y.start, y.without}, Outcome: check.Stored, At: at, Value: value})
	return f
}
