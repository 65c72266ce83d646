package schemadiff

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

func (c *comparison) compareRules(old, next *schema.Node) {
	gone := slices.DeleteFunc(slices.Clone(old.Rules), func(r *schema.Rule) bool { return hasRule(next, r) })
	for _, r := range next.Rules {
		if hasRule(old, r) {
			c.recheckRule(r)
			continue
		}
		var replaced *schema.Rule
		if i := c.indexOfReplaced(gone, r); i >= 0 {
			replaced = gone[i]
			gone = slices.Delete(gone, i, i+1)
		}
		c.addRule(replaced, r)
	}
	for _, r := range gone {
		change := c.add(next, Change{Keyword: schema.RuleKeyword, Old: ruleData(r)}, "loses the rule `%s`", text.Shorten(r.Text()))
		change.Path = c.subjectOf(r).Steps()
	}
}

func hasRule(n *schema.Node, r *schema.Rule) bool { return slices.ContainsFunc(n.Rules, r.SameAs) }

// ruleFacts is what comparisons ask again and again of one rule. It is empty for one that does not compile.
type ruleFacts struct {
	canonical string
	fields    sets.Set[string]
	reads     celsyntax.Reads
}

func (u *update) factsOf(r *schema.Rule) *ruleFacts {
	facts := u.ruleFacts[r]
	if facts != nil {
		return facts
	}
	facts = &ruleFacts{fields: sets.New[string]()}
	u.ruleFacts[r] = facts
	if analysis := u.prover.Analysis(r); analysis != nil {
		facts.canonical, facts.reads = analysis.Canonical(), analysis.Reads()
		for _, n := range analysis.Mentions {
			facts.fields.Insert(n.Field())
		}
	}
	return facts
}

// indexOfReplaced finds the rule of which r is an edit, among those that are gone: one that says the same,
// has the same message, or reads the same fields and perhaps more or fewer. It returns -1 if there is none.
func (u *update) indexOfReplaced(gone []*schema.Rule, r *schema.Rule) int {
	for _, isEdit := range []func(*schema.Rule) bool{
		func(before *schema.Rule) bool { return u.saysTheSame(before, r) },
		func(before *schema.Rule) bool { return r.Message != "" && before.Message == r.Message },
		func(before *schema.Rule) bool {
			was, is := u.factsOf(before).fields, u.factsOf(r).fields
			return was.IsSuperset(is) || is.IsSuperset(was)
		},
	} {
		if i := slices.IndexFunc(gone, isEdit); i >= 0 {
			return i
		}
	}
	return -1
}

func (u *update) saysTheSame(a, b *schema.Rule) bool {
	canonical := u.factsOf(a).canonical
	return canonical != "" && canonical == u.factsOf(b).canonical && a.RunsWithoutOld() == b.RunsWithoutOld()
}

// onlyGuards reports whether next is old with tests for the fields without which old fails to run.
func (u *update) onlyGuards(old, next *schema.Rule) bool {
	before, after := u.prover.Analysis(old), u.prover.Analysis(next)
	return before != nil && after != nil && old.RunsWithoutOld() == next.RunsWithoutOld() && after.OnlyGuards(before)
}

func (u *update) subjectOf(r *schema.Rule) *schema.Node {
	if analysis := u.prover.Analysis(r); analysis != nil {
		return analysis.Subject()
	}
	return r.Node
}

// addRule lists a rule that the field did not have. replaced is nil unless it is an edit of another.
func (c *comparison) addRule(replaced, r *schema.Rule) {
	change := Change{Keyword: schema.RuleKeyword, New: ruleData(r), Rule: r}
	verb := "gets the rule"
	if replaced != nil {
		change.Old, verb = ruleData(replaced), "changes a rule to"
	}
	listed := c.add(r.Node, change, "%s `%s`", verb, text.Shorten(r.Text()))
	listed.Path, listed.At = c.subjectOf(r).Steps(), c.next.RuleAt(r).Key("rule")
	analysis := c.prover.Analysis(r)
	switch {
	case analysis == nil:
		// The API server refuses the update for a rule that does not compile.
	case replaced != nil && (c.saysTheSame(replaced, r) || c.onlyGuards(replaced, r)):
		c.recheckRule(r)
	case !c.stillHolds(r):
		listed.Effects = Invalidates
	case analysis.Expression.UsesOldSelf:
		listed.BreaksClients = !c.prover.StillHolds(c.upgrade, r, celsyntax.AnyUpdate)
	}
}

// recheckRule proves a rule that stays, if it reads an altered field. Where that fails, the alteration is at fault.
func (c *comparison) recheckRule(r *schema.Rule) {
	var causes []*Change
	for _, a := range c.alterations {
		if a.field.Within(r.Node) && c.ruleSees(r, a) {
			causes = append(causes, a.cause)
		}
	}
	if len(causes) == 0 || c.stillHolds(r) {
		return
	}
	for _, cause := range causes {
		cause.Effects |= Invalidates
		if cause.Rule == nil {
			cause.Rule = r
		}
	}
}

func (c *comparison) ruleSees(r *schema.Rule, a alteration) bool {
	if a.kind == celsyntax.Retyped {
		return c.factsOf(r).reads.SeesValue(a.field)
	}
	return c.factsOf(r).reads.Sees(a.field)
}

// stillHolds reports whether a rule provably passes when a stored object is created again or written back.
func (c *comparison) stillHolds(r *schema.Rule) bool {
	if c.ctx.Err() != nil || !c.prover.StillHolds(c.upgrade, r, celsyntax.Create) {
		return false
	}
	return !c.prover.Analysis(r).Expression.UsesOldSelf || c.prover.StillHolds(c.upgrade, r, celsyntax.Rewrite)
}

// isSeenByRule reports whether a rule on a field, or above it, can see the field.
func (u *update) isSeenByRule(n *schema.Node) bool {
	return n.Nearest(func(above *schema.Node) bool {
		return slices.ContainsFunc(above.Rules, func(r *schema.Rule) bool { return u.factsOf(r).reads.Sees(n) })
	}) != nil
}
