package rules

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// reportCosts reports each rule, and each schema, whose cost stands in a relation to its budget.
func reportCosts(p *pass.Pass, matches func(cost, budget uint64) bool) {
	for _, v := range costedVersions(p.CRD) {
		terms := termsFor(p, v)
		for _, t := range terms {
			if !matches(t.total, p.Budgets.Rule) || isUnchanged(p, v) {
				continue
			}
			f := t.report(p, v, "the %s `%s` %s", t.key, t.excerpt(p, v), share(t.total, p.Budgets.Rule))
			explainCost(p, f, v, []*term{t}, p.Budgets.Rule)
		}
		total := sum(terms, nil)
		// Where single rules account for the total, fixing them fixes it.
		rest := sumWithin(terms, p.Budgets.Rule)
		if !matches(total, p.Budgets.Schema) || rest < total && !matches(rest, p.Budgets.Schema) && !isUnchanged(p, v) {
			continue
		}
		f := terms[0].report(p, v, "the schema, with all its rules, %s", share(total, p.Budgets.Schema))
		f.SetCause("schema")
		explainCost(p, f, v, terms, p.Budgets.Schema)
	}
}

// excerpt returns the source of a term. Of a long one it shows where it reads a field that has no bound.
func (t *term) excerpt(p *pass.Pass, v *schema.Version) string {
	i := slices.IndexFunc(t.drivers, isUnbounded)
	if i < 0 {
		return text.Shorten(t.source())
	}
	return p.Builder(v).Analyze(t.rule, t.expression).ExcerptAbout(t.drivers[i])
}

// isUnchanged is true where the API server lets a costly rule stay: in a schema that an update leaves as it is.
func isUnchanged(p *pass.Pass, v *schema.Version) bool {
	if p.Stored == nil {
		return false
	}
	return !slices.ContainsFunc(p.CRD.Versions, func(each *schema.Version) bool {
		old := p.Stored.Version(each.Name)
		return each.SharesSchema(v) && (old == nil || !reflect.DeepEqual(old.Schema, each.Schema))
	})
}

func sumWithin(terms []*term, budget uint64) (total uint64) {
	for _, t := range terms {
		if t.total <= budget {
			total = celrule.AddCost(total, t.total)
		}
	}
	return total
}

// boundless is above any cost that comes from sizes in a schema: the estimate has met a size that it does not know.
const boundless = 1 << 60

func share(cost, budget uint64) string {
	if cost >= boundless {
		return "has no limit to its estimated cost, and a budget of " + text.Thousands(budget)
	}
	ratio := float64(cost) / float64(budget)
	portion := fmt.Sprintf("%.0f%% of", 100*ratio)
	if ratio >= 2 {
		portion = text.Thousands(uint64(math.Round(ratio))) + " times"
	}
	return fmt.Sprintf("has an estimated cost of %s, which is %s the budget of %s", text.Thousands(cost), portion, text.Thousands(budget))
}

// explainCost names the fields behind the cost of some terms, and the bounds that make them fit.
func explainCost(p *pass.Pass, f *check.Finding, v *schema.Version, terms []*term, budget uint64) {
	var drivers []*schema.Node
	for _, t := range terms {
		drivers = append(drivers, t.drivers...)
	}
	var notes []string
	if fields := unbounded(drivers); len(fields) > 0 {
		notes = append(notes, "there is no bound on "+text.List(fields))
	}
	if slices.ContainsFunc(drivers, func(n *schema.Node) bool { _, most := n.SizeRange(); return isUnbounded(n) && most < schema.Unlimited }) {
		notes = append(notes, "the estimate ignores bounds inside allOf")
	}
	if len(terms) == 1 && terms[0].runs > 1 {
		notes = append(notes, fmt.Sprintf("one run costs %s, and it can run %s times", text.Thousands(terms[0].once), text.Thousands(terms[0].runs)))
	}
	f.Note = strings.Join(notes, "; ")

	advice := pass.Memo(p, v.Root(), func() *Advice { return advise(v, termsFor(p, v), p.Budgets) })
	var bounds []string
	for _, bound := range advice.boundsFor(terms) {
		bounds = append(bounds, fmt.Sprintf("%s (%s)", bound, bound.Marker))
	}
	if fitted := sum(terms, advice.bounds); fitted > budget || len(bounds) == 0 {
		f.Help = "no bounds bring the cost down far enough; simplify the rule, and compare optional fields with has() and not as optionals"
	} else {
		f.Help = fmt.Sprintf("set %s; the cost is then %s", strings.Join(bounds, ", "), text.Thousands(fitted))
	}
}
