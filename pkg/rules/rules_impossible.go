package rules

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// rulesImpossible finds rules that no value of their field can meet.
var rulesImpossible = &pass.Check{
	Name:     "cel-rules-impossible",
	Severity: check.Error,
	Summary:  "No value of a field meets its rules.",
	Explanation: "The rules contradict each other or the schema, most often because they state what is forbidden and not what is " +
		"allowed. The finding rests on a proof. The rule `false` on an optional field is taken to forbid it on purpose.",
	Example: `type: object
required: [flow]
properties:
  flow: {type: string, enum: [In, Out]}
  inlet: {type: string}
  outlet: {type: string}
x-kubernetes-validations:
- rule: has(self.outlet) && self.flow == 'In'
- rule: has(self.inlet) && self.flow == 'Out'`,
	Remedy: "Write each rule so that it is true of a valid value, as in `!(has(self.outlet) && self.flow == 'In')`.",
	Run:    func(p *pass.Pass) { withProvers(p, findImpossibleFields) },
}

func findImpossibleFields(p prover) {
	impossible := map[*schema.Node]bool{}
	// Children come first, so that a field is not blamed for the rules of one below it.
	for _, n := range slices.Backward(p.version.Root().Walk()) {
		if len(n.Rules) == 0 || p.stopped() {
			continue
		}
		proves := func(rules []*schema.Rule) bool { return p.leavesNoValue(n, rules) }
		rules := slices.DeleteFunc(p.rulesFrom(n), func(r *schema.Rule) bool { return impossible[r.Node] && !p.forbidsOnPurpose(r) })
		if !proves(rules) {
			continue
		}
		impossible[n] = true
		blamed, plan := neededFor(proves, rules), sample.Plan{{Node: n}}
		if len(blamed) == 0 || p.schemaAllowsNoValue(blamed) || p.followsFromDefault(blamed) {
			continue // Another check reports the cause.
		}
		isRetired := n.Optional() && blamed[0].Node == n && p.forbidsOnPurpose(blamed[0])
		if isRetired || p.searchFinds(plan, blamed) {
			continue
		}
		f := p.report(n, blamed, plan, fmt.Sprintf("no value of %s meets %s", n.Label(), p.quote(blamed, n)))
		f.Note, f.Confined = "the API server refuses every object that has the field", p.pass.Confined(p.version, n)
	}
}

// leavesNoValue reports whether it is proved that no value of n meets the rules.
func (p prover) leavesNoValue(n *schema.Node, rules []*schema.Rule) bool {
	least, _ := n.SizeRange()
	if least > 0 && n.Element() != nil && p.NeverHoldWithItems(p.version, n, p.onEachItem(rules)...) {
		return true
	}
	return p.NeverHold(p.version, n, rules...)
}

// schemaAllowsNoValue reports whether the rules read a plain field that seems to have no valid value even without them.
func (p prover) schemaAllowsNoValue(rules []*schema.Rule) bool {
	return slices.ContainsFunc(rules, func(r *schema.Rule) bool {
		return slices.ContainsFunc(p.analysis(r).Values, func(n *schema.Node) bool {
			return n.Type != "object" && n.Type != "array" && !n.Allows(p.builder.Proofs.Minimal(n))
		})
	})
}

// forbidsOnPurpose reports whether a rule is a plain false, with which authors retire a field.
func (p prover) forbidsOnPurpose(r *schema.Rule) bool {
	return celsyntax.Constant(p.analysis(r).Root()) == false
}
