package rules

import (
	"cmp"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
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
	Unbounded []string          `json:"unbounded,omitempty"`
	At        fieldpath.Pointer `json:"-"`
}

// Costs estimates each different schema of a CRD that has rules, as the API server does.
func Costs(c *schema.CRD, budgets check.Budgets) []SchemaCost {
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
func costedVersions(c *schema.CRD) []*schema.Version {
	return slices.DeleteFunc(schema.DistinctSchemas(c.Versions), func(v *schema.Version) bool { return len(v.Rules()) == 0 || !v.Structural() })
}

// term is one expression's part of a schema's cost.
type term struct {
	rule              *schema.Rule
	key               string
	expression        *celrule.Expression
	once, runs, total uint64
	// drivers are the fields whose bounds the total depends on.
	drivers []*schema.Node
}

const (
	ruleKey    = "rule"
	messageKey = "messageExpression"
)

// termsOf returns the costliest first.
func termsOf(v *schema.Version) []*term {
	var terms []*term
	for _, r := range v.Rules() {
		if celrule.Test(r).Err != nil {
			continue
		}
		terms = append(terms, &term{rule: r, key: ruleKey, expression: celrule.Test(r)})
		if message := celrule.Message(r); message != nil && message.Err == nil {
			terms = append(terms, &term{rule: r, key: messageKey, expression: message})
		}
	}
	for _, t := range terms {
		t.once, t.runs, t.drivers = t.estimate(nil)
		t.total = celrule.MultiplyCost(t.once, t.runs)
	}
	slices.SortStableFunc(terms, func(a, b *term) int { return cmp.Compare(b.total, a.total) })
	return terms
}

func termsFor(p *pass.Pass, v *schema.Version) []*term {
	return pass.Memo(p, v.Root(), func() []*term { return termsOf(v) })
}

func (t *term) estimate(bounds schema.Bounds) (once, runs uint64, drivers []*schema.Node) {
	once, drivers = celrule.Estimate(t.rule, t.expression, bounds)
	if t.key == messageKey {
		return once, 1, drivers // The API server counts a message once, however often the rule runs.
	}
	runs, repeaters := celrule.Runs(t.rule, bounds)
	return once, runs, append(drivers, repeaters...)
}

func (t *term) totalWith(bounds schema.Bounds) uint64 {
	if !slices.ContainsFunc(t.drivers, func(n *schema.Node) bool { _, supposed := bounds[n]; return supposed }) {
		return t.total
	}
	once, runs, _ := t.estimate(bounds)
	return celrule.MultiplyCost(once, runs)
}

// report adds a finding about the expression, at the field that it is about.
func (t *term) report(p *pass.Pass, v *schema.Version, format string, args ...any) *check.Finding {
	f := p.ReportRule(v, t.rule, t.key, format, args...)
	f.SetField(p.Builder(v).Analyze(t.rule, t.expression).Subject().Steps())
	return f
}

func (t *term) source() string {
	if t.key == messageKey {
		return text.OneLine(t.rule.MessageExpression)
	}
	return t.rule.Text()
}

func sum(terms []*term, bounds schema.Bounds) (total uint64) {
	for _, t := range terms {
		total = celrule.AddCost(total, t.totalWith(bounds))
	}
	return total
}

func unbounded(drivers []*schema.Node) (fields []string) {
	for _, n := range drivers {
		if isUnbounded(n) {
			fields = append(fields, n.Field())
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func isUnbounded(n *schema.Node) bool {
	_, limit := n.Bound()
	return limit == nil && (len(n.Limits.Enum) == 0 || n.Type != "string")
}
