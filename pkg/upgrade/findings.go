package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// Findings reports the update's changes with what they do to the stored objects. It returns soon after ctx ends.
func (u *Update) Findings(ctx context.Context, cluster Cluster) []check.Finding {
	findings := MissingConversion(ctx, u.nextCRD, cluster)
	managers := &managerCount{removed: u.removed, byVersion: map[string]*objectCount{}}
	for i, old := range u.versionsToRead() {
		visit := managers.add
		if i > 0 {
			visit = func(map[string]any) {} // Every version shows the same managedFields.
		}
		findings = append(findings, u.replay(ctx, cluster.Objects, old, visit)...)
	}
	for _, p := range u.pairs {
		if p.needsObjects() {
			continue
		}
		for _, c := range p.changes {
			findings = append(findings, c.finding(c.unharmed, u.next.Name()))
		}
	}
	for _, c := range u.others {
		findings = append(findings, managers.complete(c, c.finding(c.unharmed, u.next.Name())))
	}
	return findings
}

// replay reads the objects once through an old version, for all the pairs that start there.
func (u *Update) replay(ctx context.Context, store Store, old *schema.Version, alsoVisit func(map[string]any)) (findings []check.Finding) {
	var replayers []*replayer
	for _, p := range u.pairs {
		if p.old == old && p.needsObjects() {
			replayers = append(replayers, newReplayer(p))
		}
	}
	read := list(ctx, store, u.storedCRD, old, pageSize, func(object map[string]any) bool {
		for _, r := range replayers {
			r.replay(object)
		}
		alsoVisit(object)
		return true
	})
	for _, r := range replayers {
		for _, c := range r.changes {
			findings = append(findings, c.judged(u.next.Name(), r.tallies[c], read))
		}
	}
	return findings
}

func (p *pair) needsObjects() bool {
	return slices.ContainsFunc(p.changes, func(c *change) bool { return c.effect != 0 })
}

// versionsToRead is empty if nothing narrowed. It holds nil if any version will do.
func (u *Update) versionsToRead() []*schema.Version {
	var versions []*schema.Version
	for _, p := range u.pairs {
		if p.needsObjects() && !slices.Contains(versions, p.old) {
			versions = append(versions, p.old)
		}
	}
	if len(versions) == 0 && len(u.removed) > 0 {
		return []*schema.Version{nil}
	}
	return versions
}

// verdicts says how each outcome is reported.
var verdicts = [outcomes]struct {
	check      *pass.Check
	text, help string
}{
	filled:     {DefaultChanged, "would get it", "make sure that the default means what leaving the field out meant"},
	lostLittle: {DataLost, "would lose only status, old defaults or empty values", ""},
	invalid:    {ObjectInvalid, "would become invalid", "correct those objects first, or keep the old constraint"},
	lostData:   {DataLost, "would lose data", "keep the field until no object uses it"},
	frozen:     {ObjectFrozen, "could not be written any more, not even to remove a finalizer", "make the CRD allow for the objects that exist"},
}

// judged reports a change by the worst that it did in the replay.
func (c *change) judged(name string, t *tally, read listing) check.Finding {
	f := c.finding(c.unharmed, name)
	worst := outcome(-1)
	for result := range outcomes {
		if t != nil && t.byOutcome[result].count > 0 {
			worst = result
		}
	}
	switch harmful := c.effect&(drops|invalidates) != 0; {
	case worst < invalid && harmful && read.shortfall != "":
		f = c.finding(Unverified, name)
		f.Message += ", and " + read.shortfall
		f.Help = "check the objects with crdguard diff --cluster, or with --objects"
		if c.effect == drops && c.inStatus {
			f.Severity = check.Warning
		}
		if read.checked > 0 {
			f.Affected = new(objectCount).affected(read.checked)
		}
	case worst >= filled && (worst > filled || c.unharmed == DefaultChanged):
		count, verdict := &t.byOutcome[worst], verdicts[worst]
		f = c.finding(verdict.check, name)
		f.Message += fmt.Sprintf(": %s %s", count.of(read.checked), verdict.text)
		f.Affected, f.Help, f.Note = count.affected(read.checked), verdict.help, read.shortfall
		if worst == lostLittle {
			f.Severity = check.Warning
		}
		if t.field != "" {
			f.Field = t.field
		}
	case c.unharmed == Breaking:
		f.Message += "; no stored object is harmed"
		f.Affected = new(objectCount).affected(read.checked)
	}
	return f
}
