package rules

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

// OverBudget finds rules and schemas whose estimated cost is above their budget.
var OverBudget = &pass.Check{
	Name:     "cel-over-budget",
	Severity: check.Error,
	Summary:  "The estimated cost of a rule, or of all rules of a schema, is above its budget.",
	Explanation: "The API server multiplies a rule's worst cost by how often it can run, and takes every list, map and " +
		"string without a bound to fill a whole request. It ignores bounds inside allOf. A policy can lower both budgets.",
	Example: `hosts:
  type: array
  items: {type: string}
  x-kubernetes-validations:
  - rule: self.all(h, h.matches('^[a-z.]+$'))`,
	Remedy:  "Set the bounds that the finding's help computes. `crdguard cost` shows every rule.",
	Propose: proposeBounds,
	Run: func(p *pass.Pass) {
		reportCosts(p, func(cost, budget uint64) bool { return cost > budget })
	},
}
