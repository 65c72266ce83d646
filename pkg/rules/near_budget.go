package rules

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

// NearBudget finds rules and schemas that have little of their budget left.
var NearBudget = &pass.Check{
	Name:     "cel-near-budget",
	Severity: check.Warning,
	Summary:  "The estimated cost of a rule, or of all rules of a schema, is 80% of its budget or more.",
	Explanation: "The next rule, a higher bound or a change in Kubernetes' estimate can push it over, and by then " +
		"lowering a bound is a breaking change.",
	Example: `ids:
  type: array
  maxItems: 1100
  items: {type: integer}
  x-kubernetes-validations:
  - rule: self.all(a, self.all(b, a <= b + 9))`,
	Remedy:  "Set the bounds that the finding's help computes, or simplify the rule.",
	Propose: proposeBounds,
	Run: func(p *pass.Pass) {
		reportCosts(p, func(cost, budget uint64) bool { return cost > comfortable(budget) && cost <= budget })
	},
}
