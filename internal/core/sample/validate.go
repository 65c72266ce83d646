package sample

import (
	"errors"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Validate returns the constraints that a value of n breaks once it has its defaults. As in the API server,
// rules run only on a value of the right shape.
func (b *Builder) Validate(n *schema.Node, value any) []schema.Violation {
	b.spendOn(n, value)
	value = n.WithDefaults(value)
	violations := n.Violations(value)
	if len(violations) > 0 {
		return violations
	}
	tripped, _ := b.Run(nil, n, value, nil)
	return tripped
}

// Run runs one rule, or all if it is nil, on a value that has its defaults. It runs none once the work is used up.
func (b *Builder) Run(only *schema.Rule, n *schema.Node, value, old any) (tripped []schema.Violation, cost uint64) {
	if b.Exhausted() {
		return nil, 0
	}
	runner := celrule.Runner{Exact: true}
	if only != nil {
		runner.Only = func(r *schema.Rule) bool { return r == only }
	}
	tripped = runner.RunContext(b.work.context(), n, value, old)
	b.work.cost += runner.Counted
	return tripped, runner.Counted
}

var errExhausted = errors.New("the limit of work is reached")

// Evaluate runs one expression of a rule on a value of the rule's node, once it has its defaults.
func (b *Builder) Evaluate(a *Planner, value, old any) (any, error) {
	n, runner := a.Rule.Node, celrule.Runner{Exact: true}
	b.spendOn(n, value)
	if b.Exhausted() {
		return nil, errExhausted
	}
	result, err := runner.Evaluate(a.Rule, a.Expression, n.WithDefaults(value), n.WithDefaults(old))
	b.work.cost += runner.Counted
	return result, err
}
