package rules

import (
	"cmp"
	"slices"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

// SchemaCost is the estimated cost of the rules of one schema.
type SchemaCost struct {
	CRD string `json:"crd"`
	// Versions are those that have this schema.
	Versions []string      `json:"versions"`
	Budgets  check.Budgets `json:"budgets"`
	Total    uint64        `json:"total"`
	// Rules has the costliest first.
	Rules []RuleCost `json:"rules"`
	// Advice is set if a rule or the schema uses WarnPercent of its budget or more.
	Advice *Advice `json:"advice,omitempty"`
}

// RuleCost is the estimated cost of a rule, or of its messageExpression.
type RuleCost struct {
	Field string `json:"field"`
	// Key is "rule" or "messageExpression", and Source is that expression on one line.
	Key    string `json:"key"`
	Source string `json:"source"`
	// Total is Cost, that of one run, times Runs. The budgets apply to it.
	Cost  uint64 `json:"cost"`
	Runs  uint64 `json:"runs"`
	Total uint64 `json:"total"`
	// Unbounded names the fields behind the cost that have no bound.
	Unbounded []string    `json:"unbounded,omitempty"`
	At        crd.Pointer `json:"-"`
}

// Costs estimates each different schema of a CRD that has rules, as the API server does.
func Costs(c *crd.CRD, budgets check.Budgets) []SchemaCost {
	var costs []SchemaCost
	for _, v := range costedVersions(c) {
		terms := termsOf(v)
		cost := SchemaCost{CRD: c.Name(), Budgets: budgets, Total: sum(terms, nil)}
		for _, other := range c.Versions {
			if other.SharesSchema(v) {
				cost.Versions = append(cost.Versions, other.Name)
			}
		}
		for _, t := range terms {
			cost.Rules = append(cost.Rules, RuleCost{
				Field: t.rule.Node.Field(), Key: t.key, Source: t.source(), Cost: t.once, Runs: t.runs, Total: t.total,
				Unbounded: unbounded(t.drivers), At: v.RuleAt(t.rule).Key(t.key),
			})
		}
		if cost.Total > comfortable(budgets.Schema) || len(terms) > 0 && terms[0].total > comfortable(budgets.Rule) {
			cost.Advice = advise(v, terms, budgets)
		}
		costs = append(costs, cost)
	}
	return costs
}

// costedVersions includes those that are not served: the API server holds them to its budgets too.
func costedVersions(c *crd.CRD) []*crd.Version {
	return slices.DeleteFunc(crd.DistinctSchemas(c.Versions), func(v *crd.Version) bool { return len(v.Rules()) == 0 || !v.Structural() })
}

// term is one expression's part of a schema's cost.
type term struct {
	rule              *crd.Rule
	key               string
	expression        *crd.Expression
	once, runs, total uint64
	// drivers are the fields whose bounds the total depends on.
	drivers []*crd.Node
}

const (
	ruleKey    = "rule"
	messageKey = "messageExpression"
)

// termsOf returns the costliest first.
func termsOf(v *crd.Version) []*term {
	var terms []*term
	for _, r := range v.Rules() {
		if r.Test().Err != nil {
			continue
		}
		terms = append(terms, &term{rule: r, key: ruleKey, expression: r.Test()})
		if message := r.MessageBuilder(); message != nil && message.Err == nil {
			terms = append(terms, &term{rule: r, key: messageKey, expression: message})
		}
	}
	for _, t := range terms {
		t.once, t.runs, t.drivers = t.estimate(nil)
		t.total = crd.MultiplyCost(t.once, t.runs)
	}
	slices.SortStableFunc(terms, func(a, b *term) int { return cmp.Compare(b.total, a.total) })
	return terms
}

func termsFor(p *check.Pass, v *crd.Version) []*term {
	return check.Memo(p, v.Root(), func() []*term { return termsOf(v) })
}

func (t *term) estimate(bounds crd.Bounds) (once, runs uint64, drivers []*crd.Node) {
	once, drivers = t.rule.Estimate(t.expression, bounds)
	if t.key == messageKey {
		return once, 1, drivers // The API server counts a message once, however often the rule runs.
	}
	runs, repeaters := t.rule.Runs(bounds)
	return once, runs, append(drivers, repeaters...)
}

func (t *term) totalWith(bounds crd.Bounds) uint64 {
	if !slices.ContainsFunc(t.drivers, func(n *crd.Node) bool { _, supposed := bounds[n]; return supposed }) {
		return t.total
	}
	once, runs, _ := t.estimate(bounds)
	return crd.MultiplyCost(once, runs)
}

// report adds a finding about the expression, at the field that it is about.
func (t *term) report(p *check.Pass, v *crd.Version, format string, args ...any) *check.Finding {
	f := p.ReportRule(v, t.rule, t.key, format, args...)
	f.Field = witness.For(p, v).Analyze(t.rule, t.expression).Subject().Field()
	return f
}

func (t *term) source() string {
	if t.key == messageKey {
		return crd.OneLine(t.rule.MessageExpression)
	}
	return t.rule.Text()
}

func sum(terms []*term, bounds crd.Bounds) (total uint64) {
	for _, t := range terms {
		total = crd.AddCost(total, t.totalWith(bounds))
	}
	return total
}

func unbounded(drivers []*crd.Node) (fields []string) {
	for _, n := range drivers {
		if isUnbounded(n) {
			fields = append(fields, n.Field())
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func isUnbounded(n *crd.Node) bool {
	_, limit := n.Bound()
	return limit == nil && (len(n.Limits.Enum) == 0 || n.Type != "string")
}
