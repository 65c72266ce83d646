package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// runtimeCost finds objects within every declared bound that exceed the API server's limits at run time.
var runtimeCost = &pass.Check{
	Name:     "cel-runtime-cost",
	Severity: check.Warning,
	Summary:  "An object within the declared bounds exceeds the cost limit of one call, or of one request.",
	Explanation: "The budgets for a CRD are ten times the limits for a write: 1,000,000 for one run of a rule and " +
		"10,000,000 for all. A schema can thus promise sizes that the API server refuses. Only fields that declare " +
		"a bound are grown, and only to an object that can be stored.",
	Example: `ids:
  type: array
  maxItems: 800
  items: {type: integer}
  x-kubernetes-validations:
  - rule: self.all(a, self.exists_one(b, a == b))`,
	Remedy: "Lower the bounds, or replace the rule; x-kubernetes-list-type: set checks uniqueness at no cost.",
	Run: func(p *pass.Pass) {
		for _, v := range p.Schemas() {
			checkRuntimeCost(p, v)
		}
	},
}

func checkRuntimeCost(p *pass.Pass, v *schema.Version) {
	terms := termsFor(p, v)
	if sum(terms, nil) <= celrule.CallCostLimit {
		return
	}
	const negligible = celrule.RequestCostLimit / 100
	var loads []*load
	for _, t := range terms {
		// A rule over its budget is refused anyway.
		if t.key == ruleKey && t.total > negligible && t.total <= p.Budgets.Rule {
			loads = append(loads, loadOf(t))
		}
	}
	largest := together(loads).Sizes
	mayExceedRequest := perRequest(loads, largest) > celrule.RequestCostLimit
	for _, l := range loads {
		if mayExceedRequest || l.perCall(largest) > celrule.CallCostLimit {
			l.calibrate(p.Builder(v))
		}
		if l.perCall(largest) <= celrule.CallCostLimit {
			continue
		}
		// A loop that ends early can cost less on lists of unequal length than the prediction says.
		small := shrunk(l.growth, celrule.CallCostLimit, l.perCall)
		shown := showExcess(p, v, []*load{l}, small)
		if !shown && !maps.Equal(small.Sizes, l.growth.Sizes) {
			shown = showExcess(p, v, []*load{l}, l.growth)
		}
		if shown {
			return
		}
	}
	var heavy []*load
	total := 0.0
	for _, l := range loads {
		if cost := perRequest([]*load{l}, largest); cost >= negligible && total < margin*celrule.RequestCostLimit {
			heavy, total = append(heavy, l), total+cost
		}
	}
	if total > celrule.RequestCostLimit {
		showExcess(p, v, heavy, shrunk(together(heavy), celrule.RequestCostLimit, func(sizes schema.Bounds) float64 { return perRequest(heavy, sizes) }))
	}
}

// showExcess reports a finding if the grown object is refused for its cost and for nothing else.
func showExcess(p *pass.Pass, v *schema.Version, loads []*load, g sample.Growth) bool {
	b, heaviest := p.Builder(v), loads[0]
	start, _, ok := b.Find(sample.Plan{{Node: heaviest.rule.Node}}, nil)
	if !ok {
		return false
	}
	grown, fits := b.Grow(v.Root(), start, g)
	object, _ := grown.(map[string]any)
	if !fits {
		return false
	}
	var before []map[string]any
	violations := b.ValidateWrite(object, nil)
	if len(violations) == 0 && slices.ContainsFunc(loads, func(l *load) bool { return l.expression.UsesOldSelf }) {
		before, violations = append(before, object), b.ValidateWrite(object, object)
	}
	if len(violations) != 1 || !errors.Is(violations[0].Err, celrule.ErrCallCost) && !errors.Is(violations[0].Err, celrule.ErrRequestCost) {
		return false
	}
	f := heaviest.report(p, v, "an object within the declared bounds is refused: its rules together cost more than the %s of one request", text.Thousands(celrule.RequestCostLimit))
	f.SetCause("request")
	if r := violations[0].Rule; errors.Is(violations[0].Err, celrule.ErrCallCost) {
		f.Message = fmt.Sprintf("an object within the declared bounds is refused: the rule `%s` costs more than the %s of one call", text.Shorten(r.Text()), text.Thousands(celrule.CallCostLimit))
		f.At = v.RuleAt(r).Key(ruleKey)
		f.SetField(b.Analyze(r, celrule.Test(r)).Subject().Steps())
		f.SetCause("call")
	}
	var fields []string
	for n := range g.Sizes {
		fields = append(fields, n.Field())
	}
	slices.Sort(fields)
	f.Note = "the limits for a write are a tenth of the budgets for a CRD"
	f.Help = "lower the bound of " + text.List(fields) + ", or simplify the rule"
	claim := pass.RefusalFor(&violations[0])
	claim.Before = before
	pass.Attach(f, object, claim)
	return true
}
