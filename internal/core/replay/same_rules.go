package replay

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
)

// Running rules is most of the work of a replay, and an update leaves most rules alone. A rule that stays,
// and sees the same values, refuses only what it refused before. So it need not run to show that nothing breaks.

// sameRules returns the rules of the new CRD that give what they gave, since no change reaches what they see.
// It has none if clients may have to move to another version or subresource, where an old refusal is a new harm.
func (r *Replay) sameRules(changes []schemadiff.Change) map[*schema.Rule]bool {
	same := map[*schema.Rule]bool{}
	// altered has the fields whose values rules may see differently, and holdsAltered those and all above them.
	altered, holdsAltered := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		switch {
		case leavesReadsAlone(c):
		case c.Kind == schemadiff.Schema, c.Kind == schemadiff.Default:
			altered[c.Path.String()] = true
			for depth := range len(c.Path) + 1 {
				holdsAltered[c.Path[:depth].String()] = true
			}
		default:
			return same
		}
	}
	isAltered := func(n *schema.Node) bool { return altered[n.Field()] }
	for _, v := range r.next.Served() {
		old := r.old.Version(v.Name)
		for _, rule := range v.Rules() {
			before := old.Root().Counterpart(rule.Node)
			wasThere := before != nil && slices.ContainsFunc(before.Rules, rule.SameAs)
			// Versions that share a schema share its rules, and may have had different ones.
			soFar, seen := same[rule]
			same[rule] = (soFar || !seen) && wasThere && !holdsAltered[rule.Node.Field()] && rule.Node.Nearest(isAltered) == nil
		}
	}
	return same
}

// mostValuesOfCheapObject is the size from which all rules run beside a new one, since they share one budget of cost.
const mostValuesOfCheapObject = 1000

// skipSameRules lets the new CRD accept the object without running the rules that cannot refuse it anew.
func (c *comparison) skipSameRules() {
	r := c.replay
	if len(r.same) > 0 && (!r.addsRules || jsonvalue.Count(c.after.stored) <= mostValuesOfCheapObject) {
		c.after.rulesToPass = &celrule.Runner{Only: func(rule *schema.Rule) bool { return !r.same[rule] }}
	}
}
