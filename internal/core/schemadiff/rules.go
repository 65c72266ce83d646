package schemadiff

import (
	"slices"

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

// indexOfReplaced finds the rule of which r is an edit, among those that are gone: one that says the same,
// has the same message, or reads the same fields and perhaps more or fewer.
// It returns -1 if r is a rule of its own.
func (c *comparison) indexOfReplaced(gone []*schema.Rule, r *schema.Rule) int {
	for _, isEdit := range []func(*schema.Rule) bool{
		func(before *schema.Rule) bool { return c.saysTheSame(before, r) },
		func(before *schema.Rule) bool { return r.Message != "" && before.Message == r.Message },
		func(before *schema.Rule) bool {
			was, is := c.fieldsOf(before), c.fieldsOf(r)
			return len(without(was, is)) == 0 || len(without(is, was)) == 0
		},
	} {
		if i := slices.IndexFunc(gone, isEdit); i >= 0 {
			return i
		}
	}
	return -1
}

func (u *update) saysTheSame(a, b *schema.Rule) bool {
	first, second := u.prover.Analysis(a), u.prover.Analysis(b)
	return first != nil && second != nil && a.RunsWithoutOld() == b.RunsWithoutOld() && first.Canonical() == second.Canonical()
}

func (u *update) fieldsOf(r *schema.Rule) []string {
	var fields []string
	if analysis := u.prover.Analysis(r); analysis != nil {
		for _, n := range analysis.Mentions {
			fields = append(fields, n.Field())
		}
	}
	return fields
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
	case replaced != nil && c.saysTheSame(replaced, r):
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
		return c.readsOf(r).SeesValue(a.field)
	}
	return c.readsOf(r).Sees(a.field)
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
		return slices.ContainsFunc(above.Rules, func(r *schema.Rule) bool { return u.readsOf(r).Sees(n) })
	}) != nil
}

func (u *update) readsOf(r *schema.Rule) celsyntax.Reads {
	reads, known := u.reads[r]
	if !known && u.prover.Analysis(r) != nil {
		reads = u.prover.Analysis(r).Reads()
		u.reads[r] = reads
	}
	return reads
}
