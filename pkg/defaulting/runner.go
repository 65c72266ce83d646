package defaulting

import (
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// defaultRunner runs rules on defaults. It has a limit of its own, so that no search can use it up.
type defaultRunner struct {
	pass *pass.Pass
	cost uint64
}

// run returns the rules that a default of n breaks. Past the limit it runs only those on n itself, and only in a
// schema within its budget: each such rule runs once, so the budget bounds them all.
func (d *defaultRunner) run(v *schema.Version, n *schema.Node, value any) []schema.Violation {
	runner := celrule.Runner{Exact: true}
	// The API server refuses a schema that is over its budget, whatever else is found in it.
	if d.cost >= sample.MostCost || d.cost >= celrule.RequestCostLimit && !fitsBudget(d.pass, v) {
		mayRun := fitsBudget(d.pass, v)
		runner.Only = func(r *schema.Rule) bool {
			if mayRun && r.Node == n {
				return true
			}
			d.pass.CutShort()
			return false
		}
	}
	violations := runner.RunContext(d.pass.Context, n, value, nil)
	d.cost += runner.Counted
	return violations
}

type budgetOf struct{ version *schema.Version }

// fitsBudget reports whether one run of each rule of a schema is estimated to stay within the API server's budget.
func fitsBudget(p *pass.Pass, v *schema.Version) bool {
	return pass.Memo(p, budgetOf{v}, func() bool {
		var total uint64
		for _, r := range v.Rules() {
			if test := celrule.Test(r); test.Err == nil {
				cost, _ := celrule.Estimate(r, test, nil)
				total = celrule.AddCost(total, cost)
			}
		}
		return total <= check.ServerBudgets.Schema
	})
}
