package rules

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// prover shows that the rules of one version leave no value for a field. Its findings never rest on a failed search.
type prover struct {
	*celsyntax.Prover
	pass    *pass.Pass
	version *schema.Version
	builder *pass.Builder
}

// withProvers calls find for each schema that has rules. All share one limit of work.
func withProvers(p *pass.Pass, find func(prover)) {
	shared := &celsyntax.Prover{}
	for _, v := range p.Schemas() {
		if len(v.Rules()) > 0 {
			find(prover{Prover: shared, pass: p, version: v, builder: p.Builder(v)})
		}
	}
	if shared.Exhausted() {
		p.CutShort()
	}
}

func (p prover) stopped() bool { return p.Exhausted() || p.pass.Context.Err() != nil }

func (p prover) analysis(r *schema.Rule) *celsyntax.Analysis {
	return p.builder.Analyze(r, celrule.Test(r)).Analysis
}

// valueRules returns the rules of n that every value must meet. A transition rule may let an update reach what a create cannot.
func valueRules(n *schema.Node) []*schema.Rule {
	return slices.DeleteFunc(slices.Clone(n.Rules), func(r *schema.Rule) bool {
		return celrule.Test(r).Err != nil || celrule.Test(r).UsesOldSelf
	})
}

// rulesFrom returns the value rules of n, and those of the fields below it that they read.
func (p prover) rulesFrom(n *schema.Node) []*schema.Rule {
	own := valueRules(n)
	rules := slices.Clone(own)
	seen := map[*schema.Node]bool{n: true}
	for _, r := range own {
		for _, below := range p.analysis(r).Mentions {
			if !seen[below] {
				seen[below] = true
				rules = append(rules, valueRules(below)...)
			}
		}
	}
	return rules
}

// readers holds for each field the value rules that read it.
type readers map[*schema.Node][]*schema.Rule

func (p prover) readers() readers {
	return pass.Memo(p.pass, p.version, func() readers {
		found := readers{}
		for _, n := range p.version.Root().Walk() {
			for _, r := range valueRules(n) {
				for _, read := range p.analysis(r).Mentions {
					found[read] = append(found[read], r)
				}
			}
		}
		return found
	})
}

// rulesAbout returns the value rules that read n, and then those that share another field with one of them.
func (p prover) rulesAbout(n *schema.Node) []*schema.Rule {
	readers := p.readers()
	rules := slices.Clone(readers[n])
	seen := map[*schema.Rule]bool{}
	for _, r := range rules {
		seen[r] = true
	}
	for _, r := range readers[n] {
		for _, shared := range p.analysis(r).Mentions {
			if n.Within(shared) {
				continue // It is only on the way to n.
			}
			for _, other := range readers[shared] {
				if !seen[other] {
					seen[other] = true
					rules = append(rules, other)
				}
			}
		}
	}
	return rules
}

// onEachItem leaves out the rules that count or compare items. They hardly ever rule out one item, and are slow to reason about.
func (p prover) onEachItem(rules []*schema.Rule) []*schema.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r *schema.Rule) bool { return !p.analysis(r).AppliesToEachItem() })
}

// neededFor returns a set of the rules that is enough for a proof, and from which none can be left out.
func neededFor(proves func([]*schema.Rule) bool, rules []*schema.Rule) []*schema.Rule {
	needed := rules
	for _, candidate := range slices.Backward(rules) {
		others := slices.DeleteFunc(slices.Clone(needed), func(r *schema.Rule) bool { return r == candidate })
		if proves(others) {
			needed = others
		}
	}
	return needed
}

// followsFromDefault reports whether a rule asks only whether a field with a default is there, which
// default-conflict reports with the default's place.
func (p prover) followsFromDefault(rules []*schema.Rule) bool {
	return slices.ContainsFunc(rules, func(r *schema.Rule) bool {
		a := p.analysis(r)
		return slices.ContainsFunc(a.Mentions, func(n *schema.Node) bool {
			isOnTheWay := slices.ContainsFunc(a.Mentions, func(below *schema.Node) bool { return below.Parent == n })
			return n != r.Node && n.HasDefault() && !n.Required() && !isOnTheWay && !slices.Contains(a.Values, n)
		})
	})
}

// searchFinds reports whether a search finds a valid value in spite of a proof, which would be a fault of the prover.
func (p prover) searchFinds(plan sample.Plan, rules []*schema.Rule) bool {
	top := plan[0].Node
	for _, r := range rules {
		top = top.Nearest(r.Node.Within)
	}
	_, found := p.builder.FindValue(top, plan)
	return found
}

// report adds a finding about n at the first of the rules to blame, with a witness that only rules refuse.
func (p prover) report(n *schema.Node, blamed []*schema.Rule, plan sample.Plan, message string) *check.Finding {
	f := p.pass.ReportField(p.version, n, "", "%s", message)
	f.At = p.version.RuleAt(blamed[0]).Key(ruleKey)
	f.Help = "a rule states what is allowed, and all rules must hold: check for a missing !, or && in place of ||"
	p.builder.ShowRefusal(f, plan, func(broken *schema.Violation) bool { return slices.Contains(blamed, broken.Rule) })
	return f
}

// quote names some rules in a sentence, each by its part about a field.
func (p prover) quote(rules []*schema.Rule, about *schema.Node) string {
	var sources []string
	for _, r := range rules {
		sources = append(sources, fmt.Sprintf("`%s`", p.analysis(r).ExcerptAbout(about)))
	}
	if len(rules) == 1 {
		return "the rule " + sources[0]
	}
	return "the rules " + text.List(sources)
}
