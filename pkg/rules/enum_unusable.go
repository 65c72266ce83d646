package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// enumUnusable finds values of an enum that no object can have, because of rules that do not plainly say so.
var enumUnusable = &pass.Check{
	Name:     "cel-enum-unusable",
	Severity: check.Warning,
	Summary:  "The rules leave a value of an enum unusable.",
	Explanation: "The schema offers the value, and whatever else an object holds, the rules refuse it. The finding rests on a proof. " +
		"A rule that does nothing but narrow an enum or forbid a field, as is usual for a shared type, is taken to be meant.",
	Example: `type: object
required: [mode]
properties:
  mode: {type: string, enum: [Local, Remote]}
  url: {type: string}
x-kubernetes-validations:
- rule: self.mode == 'Remote' && has(self.url)`,
	Remedy: "Write the rule as an implication, as in `self.mode != 'Remote' || has(self.url)`, or remove the value from the enum.",
	Run: func(p *pass.Pass) {
		withProvers(p, func(p prover) {
			for _, n := range p.version.Root().Walk() {
				if len(n.Limits.Enum) > 1 && (n.Type == "string" || n.Type == "integer") && !p.stopped() {
					checkEnum(p, n)
				}
			}
		})
	},
}

func checkEnum(p prover, n *schema.Node) {
	var rules, meant []*schema.Rule
	for _, r := range p.onEachItem(p.rulesAbout(n)) {
		if p.narrowsOnPurpose(r) {
			meant = append(meant, r)
		} else {
			rules = append(rules, r)
		}
	}
	if !slices.ContainsFunc(rules, func(r *schema.Rule) bool { return slices.Contains(p.analysis(r).Values, n) }) {
		return
	}
	unusable := p.unusableValues(n, rules)
	unusable = slices.DeleteFunc(unusable, func(value any) bool { return p.NeverHoldWith(p.version, n, value, meant...) })
	var names []string
	for _, value := range unusable {
		names = append(names, text.Show(value))
	}
	// If no value passes, the field is impossible or forbidden as a whole.
	if len(unusable) == 0 || p.NeverHold(p.version, n, rules...) {
		return
	}
	blamed := neededFor(func(rules []*schema.Rule) bool { return p.NeverHoldWith(p.version, n, unusable[0], rules...) }, rules)
	plan := sample.Plan{{Node: n, Op: sample.Set, Value: unusable[0]}}
	if len(blamed) == 0 || p.followsFromDefault(blamed) || p.searchFinds(plan, blamed) {
		return
	}
	f := p.report(n, blamed, plan, fmt.Sprintf("the enum's %s can never be used: no object with %s meets %s", text.List(names), names[0], p.quote(blamed, n)))
	f.SetCause(unusable...)
	f.Note = "the API server refuses every object that has the value"
}

// unusableValues returns the values of n's enum that the schema allows and the rules provably do not.
func (p prover) unusableValues(n *schema.Node, rules []*schema.Rule) (unusable []any) {
	// Rules seldom tell apart the strings that they do not name, so one usable such string stands for the rest.
	unnamedAreUsable := false
	for _, value := range schema.EnumValues(n.Limits.Enum) {
		name, isString := value.(string)
		isUnnamed := isString && !slices.ContainsFunc(rules, func(r *schema.Rule) bool { return strings.Contains(r.Rule, name) })
		if value == nil || isUnnamed && unnamedAreUsable || p.stopped() || len(n.ViolationsOfListed(value)) > 0 {
			continue
		}
		if p.NeverHoldWith(p.version, n, value, rules...) {
			unusable = append(unusable, value)
		} else if isUnnamed {
			unnamedAreUsable = true
		}
	}
	return unusable
}

// narrowsOnPurpose reports whether a rule does nothing but forbid or require a field, or rule out some values of one.
func (p prover) narrowsOnPurpose(r *schema.Rule) bool {
	a := p.analysis(r)
	n := a.OnlyField()
	switch {
	case a.OnlyForbids():
		return true
	case n == nil:
		return false
	case len(n.Limits.Enum) > 0:
		// A rule that allows a value which the enum lacks has misspelt one.
		allowed, _ := a.Choices(n)
		return !slices.ContainsFunc(allowed, func(value any) bool { return !n.Allows(value) })
	default:
		return n.Type == "boolean" || !slices.Contains(a.Values, n)
	}
}
