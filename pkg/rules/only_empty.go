package rules

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// onlyEmpty finds objects whose rules forbid every one of their fields.
var onlyEmpty = &pass.Check{
	Name:     "cel-only-empty",
	Severity: check.Warning,
	Summary:  "The rules of an object or map allow nothing but {}.",
	Explanation: "None of its fields can ever be set, which most often means that a rule is inverted. The finding rests on a proof. " +
		"Forbidding only some fields, as is usual for a shared type, is no fault.",
	Example: `owner:
  type: object
  properties:
    badge: {type: string}
    email: {type: string}
  x-kubernetes-validations:
  - rule: '!has(self.badge) && !has(self.email)'`,
	Remedy: "Write the rule so that it is true of a valid value, as in `has(self.badge) || has(self.email)`.",
	Run: func(p *pass.Pass) {
		withProvers(p, func(p prover) {
			for _, n := range p.version.Root().Walk() {
				if n.Type == "object" && !n.IsResource() && !p.stopped() {
					checkOnlyEmpty(p, n)
				}
			}
		})
	},
}

func checkOnlyEmpty(p prover, n *schema.Node) {
	var fields []*schema.Node
	var rules []*schema.Rule
	switch {
	case n.MapValue != nil:
		// A rule from above may keep the map of a shared type empty on purpose.
		fields, rules = []*schema.Node{n.MapValue}, p.onEachItem(valueRules(n))
	case n.Closed():
		canBeSet := func(field *schema.Node) bool { return field.Required() || len(p.readers()[field]) == 0 }
		if slices.ContainsFunc(n.Children, canBeSet) {
			return
		}
		fields, rules = n.Children, p.rulesAbout(n)
	}
	if len(fields) == 0 || len(rules) == 0 {
		return
	}
	proves := func(rules []*schema.Rule) bool {
		if n.MapValue != nil {
			return p.NeverHoldWithItems(p.version, n, rules...)
		}
		return !slices.ContainsFunc(fields, func(field *schema.Node) bool { return !p.NeverHold(p.version, field, rules...) })
	}
	// If not even {} passes, the field is impossible or forbidden as a whole.
	if !proves(rules) || p.NeverHold(p.version, n, rules...) {
		return
	}
	blamed, plan := neededFor(proves, rules), sample.Plan{{Node: fields[0]}}
	if len(blamed) == 0 || p.searchFinds(plan, blamed) {
		return
	}
	f := p.report(n, blamed, plan, fmt.Sprintf("%s can only be {}, because of %s", n.Label(), p.quote(blamed, n)))
	f.Note = "the API server refuses every object that sets anything in it"
}
