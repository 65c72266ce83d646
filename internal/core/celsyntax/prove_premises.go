package celsyntax

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// mostUnrelatedPremises limits the rules on the claim's own field that read none of the fields below it which the
// claim reads. They help only by way of a third rule, and each multiplies the scenarios.
const mostUnrelatedPremises = 32

// premises returns the old rules that may help to prove a claim, the likeliest first: those on its field that read
// what it reads, others on that field, and those around it that read one of its fields.
func (p *Prover) premises(u *Upgrade, claim *Analysis) []*schema.Rule {
	home := u.old.Root().Counterpart(claim.Rule.Node)
	if home == nil {
		return nil
	}
	read := map[*schema.Node]bool{}
	for _, n := range claim.Mentions {
		read[u.old.Root().Counterpart(n)] = true
	}
	isRead := func(n *schema.Node) bool { return read[n] }
	isReadBelowHome := func(n *schema.Node) bool { return n != home && read[n] }

	var related, unrelated, around []*schema.Rule
	for _, r := range u.old.Rules() {
		if !home.Within(r.Node) && !isRead(r.Node) {
			continue
		}
		switch premise := p.Analysis(r); {
		case premise == nil:
		case r.Node != home:
			// A transition rule on another field may have had no old value to run on.
			if !premise.Expression.UsesOldSelf && slices.ContainsFunc(premise.Mentions, isRead) {
				around = append(around, r)
			}
		case slices.Contains(premise.Values, home) || slices.ContainsFunc(premise.Mentions, isReadBelowHome):
			related = append(related, r)
		case len(unrelated) < mostUnrelatedPremises:
			unrelated = append(unrelated, r)
		}
	}
	return slices.Concat(lostFirst(related, claim.Rule), lostFirst(unrelated, claim.Rule), around)
}

// lostFirst moves to the front the old rules that the claim's field has lost, and the claim's own old self.
func lostFirst(old []*schema.Rule, claim *schema.Rule) []*schema.Rule {
	stays := make(map[string]bool, len(claim.Node.Rules))
	for _, r := range claim.Node.Rules {
		stays[r.Rule] = r.Rule != claim.Rule
	}
	var lost, kept []*schema.Rule
	for _, r := range old {
		if stays[r.Rule] {
			kept = append(kept, r)
		} else {
			lost = append(lost, r)
		}
	}
	return append(lost, kept...)
}
