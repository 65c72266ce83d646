package rules

import (
	"errors"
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

// load is a rule on an object at its declared bounds.
type load struct {
	*term
	growth witness.Growth
	// perCall is first the estimate for that object, and then a prediction from a smaller one.
	perCall, calls uint64
	repeaters      crd.Bounds
}

func checkRuntimeCost(p *check.Pass, v *crd.Version) {
	terms := termsFor(p, v)
	if sum(terms, nil) <= crd.CallCostLimit {
		return
	}
	var loads []*load
	for _, t := range terms {
		// A rule over its budget is refused anyway, and one this cheap cannot tip the sum.
		if t.key == ruleKey && t.total > crd.RequestCostLimit/100 && t.total <= p.Budgets.Rule {
			loads = append(loads, loadOf(t))
		}
	}
	b := witness.For(p, v)
	together := totalOf(loads) > crd.RequestCostLimit
	for _, l := range loads {
		if l.perCall > crd.CallCostLimit || together {
			l.predict(b)
		}
		if l.perCall > crd.CallCostLimit && showExcess(p, v, l, []*load{l}, l.growth) {
			return
		}
	}
	if totalOf(loads) <= crd.RequestCostLimit {
		return
	}
	all := witness.Growth{Sizes: crd.Bounds{}, Repeat: loads[0].growth.Repeat}
	loads = slices.DeleteFunc(loads, func(l *load) bool { return totalOf([]*load{l}) < crd.RequestCostLimit/100 })
	for _, l := range loads {
		maps.Copy(all.Sizes, l.growth.Sizes)
		maps.Copy(all.Sizes, l.repeaters)
		all.Fields = append(all.Fields, l.growth.Fields...)
	}
	showExcess(p, v, loads[0], loads, all)
}

func totalOf(loads []*load) (total uint64) {
	for _, l := range loads {
		total = crd.AddCost(total, crd.MultiplyCost(l.perCall, l.calls))
	}
	return total
}

func loadOf(t *term) *load {
	l := &load{term: t, growth: witness.Growth{Sizes: crd.Bounds{}}, calls: 1, repeaters: crd.Bounds{}}
	for _, n := range t.drivers {
		_, limit := n.Bound()
		switch {
		case limit == nil:
		case n.Within(t.rule.Node):
			l.growth.Sizes[n] = *limit
		default:
			l.repeaters[n], l.calls = *limit, crd.MultiplyCost(l.calls, uint64(max(*limit, 0)))
		}
	}
	l.perCall = l.estimateAt(l.growth.Sizes)
	return l
}

// estimateAt estimates one run on ASCII values of these sizes, with every other field small.
func (l *load) estimateAt(sizes crd.Bounds) uint64 {
	bounds := crd.Bounds{}
	for _, n := range l.drivers {
		size := max(sizes[n], 1)
		if keyword, _ := n.Bound(); keyword == "maxLength" {
			size = (size + crd.BytesPerCharacter - 1) / crd.BytesPerCharacter
		}
		bounds[n] = size
	}
	cost, _ := l.rule.Estimate(l.expression, bounds)
	return cost
}

// predict runs the rule on short lists and scales the real cost up as the estimate scales. The estimate
// alone is far too high for most rules, and a run at full size is too slow to try on all.
func (l *load) predict(b *witness.Builder) {
	const shortList = 6
	small := maps.Clone(l.growth.Sizes)
	for n, size := range small {
		if n.Element() != nil {
			small[n] = min(size, shortList)
		}
	}
	scale := float64(l.perCall) / float64(max(l.estimateAt(small), 1))
	n, mentions := l.rule.Node, b.Analyze(l.rule, l.expression).Mentions
	l.perCall = 0
	for _, g := range []witness.Growth{{Fields: mentions}, {Fields: mentions, Repeat: true}, {}} {
		g.Sizes, g.Fields = small, append(slices.Clip(g.Fields), n)
		value, fits := b.Grow(n, b.Minimal(n), g)
		if !fits || len(b.Judge(n, value, nil)) > 0 {
			continue
		}
		trial := &crd.Trial{Exact: true, Only: func(r *crd.Rule) bool { return r == l.rule }}
		filled := n.Filled(value)
		if tripped := b.Run(trial, n, filled, filled); len(tripped) == 0 {
			l.perCall, l.growth.Fields, l.growth.Repeat = uint64(float64(trial.Counted)*scale), g.Fields, g.Repeat
			return
		}
	}
}

// showExcess reports a finding if the object at full size is refused for its cost and for nothing else.
func showExcess(p *check.Pass, v *crd.Version, heaviest *load, loads []*load, g witness.Growth) bool {
	b := witness.For(p, v)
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
	r := violations[0].Rule
	f := p.ReportRule(v, r, ruleKey, "an object within the declared bounds is refused: the rule `%s` costs more than the %s of one call",
		crd.Shorten(r.Text()), Thousands(crd.CallCostLimit))
	if errors.Is(violations[0].Err, crd.ErrRequestCost) {
		f.Message = "an object within the declared bounds is refused: its rules together cost more than the " + Thousands(crd.RequestCostLimit) + " of one request"
		f.Field, f.At = heaviest.rule.Node.Field(), v.RuleAt(heaviest.rule).Key(ruleKey)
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
