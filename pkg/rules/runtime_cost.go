package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

// RuntimeCost finds objects within every declared bound that exceed the API server's limits at run time.
var RuntimeCost = &check.Check{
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
	Run: func(p *check.Pass) {
		for _, v := range p.Schemas() {
			checkRuntimeCost(p, v)
		}
	},
}

func checkRuntimeCost(p *check.Pass, v *crd.Version) {
	terms := termsFor(p, v)
	if sum(terms, nil) <= crd.CallCostLimit {
		return
	}
	const negligible = crd.RequestCostLimit / 100
	var loads []*load
	for _, t := range terms {
		// A rule over its budget is refused anyway.
		if t.key == ruleKey && t.total > negligible && t.total <= p.Budgets.Rule {
			loads = append(loads, loadOf(t))
		}
	}
	largest := together(loads).Sizes
	mayExceedRequest := perRequest(loads, largest) > crd.RequestCostLimit
	for _, l := range loads {
		if mayExceedRequest || l.perCall(largest) > crd.CallCostLimit {
			l.calibrate(witness.For(p, v))
		}
		if l.perCall(largest) <= crd.CallCostLimit {
			continue
		}
		// A loop that ends early can cost less on lists of unequal length than the prediction says.
		small := shrunk(l.growth, crd.CallCostLimit, l.perCall)
		if showExcess(p, v, []*load{l}, small) || !maps.Equal(small.Sizes, l.growth.Sizes) && showExcess(p, v, []*load{l}, l.growth) {
			return
		}
	}
	var heavy []*load
	total := 0.0
	for _, l := range loads {
		if cost := perRequest([]*load{l}, largest); cost >= negligible && total < margin*crd.RequestCostLimit {
			heavy, total = append(heavy, l), total+cost
		}
	}
	if total > crd.RequestCostLimit {
		showExcess(p, v, heavy, shrunk(together(heavy), crd.RequestCostLimit, func(sizes crd.Bounds) float64 { return perRequest(heavy, sizes) }))
	}
}

// showExcess reports a finding if the grown object is refused for its cost and for nothing else.
func showExcess(p *check.Pass, v *crd.Version, loads []*load, g witness.Growth) bool {
	b, heaviest := witness.For(p, v), loads[0]
	start, _, ok := b.Find(witness.Plan{{Node: heaviest.rule.Node}}, nil)
	if !ok {
		return false
	}
	grown, fits := b.Grow(v.Root(), start, g)
	object, _ := grown.(map[string]any)
	if !fits {
		return false
	}
	var before []map[string]any
	violations := b.JudgeWrite(object, nil)
	if len(violations) == 0 && slices.ContainsFunc(loads, func(l *load) bool { return l.expression.UsesOldSelf }) {
		before, violations = append(before, object), b.JudgeWrite(object, object)
	}
	if len(violations) != 1 || !errors.Is(violations[0].Err, crd.ErrCallCost) && !errors.Is(violations[0].Err, crd.ErrRequestCost) {
		return false
	}
	f := heaviest.report(p, v, "an object within the declared bounds is refused: its rules together cost more than the %s of one request", Thousands(crd.RequestCostLimit))
	if r := violations[0].Rule; errors.Is(violations[0].Err, crd.ErrCallCost) {
		f.Message = fmt.Sprintf("an object within the declared bounds is refused: the rule `%s` costs more than the %s of one call", crd.Shorten(r.Text()), Thousands(crd.CallCostLimit))
		f.Field, f.At = b.Analyze(r, r.Test()).Subject().Field(), v.RuleAt(r).Key(ruleKey)
	}
	var fields []string
	for n := range g.Sizes {
		fields = append(fields, n.Field())
	}
	slices.Sort(fields)
	f.Cause, f.Note = violations[0].Err.Error(), "the limits for a write are a tenth of the budgets for a CRD"
	f.Help = "lower the bound of " + crd.List(fields) + ", or simplify the rule"
	claim := witness.RefusalFor(&violations[0])
	claim.Before = before
	witness.Attach(f, object, claim)
	return true
}
