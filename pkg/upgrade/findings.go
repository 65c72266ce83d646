package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Findings reports the update's changes with what they do to the stored objects. It returns soon after ctx ends.
func (u *Update) Findings(ctx context.Context, cluster Cluster) []check.Finding {
	findings := MissingConversion(ctx, u.next, cluster)
	tallies := map[*change]*tally{}
	managed := map[string]*objectCount{}
	var managedChecked int
	for _, old := range u.versionsToRead() {
		var replayers []*replayer
		for _, p := range u.pairs {
			if p.old == old && p.needsObjects() {
				replayers = append(replayers, newReplayer(p, tallies))
			}
		}
		countManagers := managedChecked == 0 && len(u.removed) > 0
		read := list(ctx, cluster.Objects, u.stored, old, pageSize, func(object map[string]any) bool {
			for _, r := range replayers {
				r.replay(object)
			}
			if countManagers {
				u.countManagers(object, managed)
			}
			return true
		})
		if countManagers {
			managedChecked = read.checked
		}
		for _, r := range replayers {
			for _, c := range r.changes {
				findings = append(findings, c.judged(u.next.Name(), tallies[c], read))
			}
		}
	}
	for _, p := range u.pairs {
		for _, c := range p.changes {
			if !p.needsObjects() {
				findings = append(findings, c.finding(c.unharmed, u.next.Name()))
			}
		}
	}
	for _, c := range u.others {
		f := c.finding(c.unharmed, u.next.Name())
		if count := managed[c.version]; count != nil && c == u.removed[c.version] {
			f.Message += fmt.Sprintf(": server-side apply would fail on %s, whose managedFields name it", count.of(managedChecked))
			f.Field, f.Affected = "metadata.managedFields", count.affected(managedChecked)
			f.Help = "keep the version with served: false, or apply those objects through another version first"
		}
		findings = append(findings, f)
	}
	return findings
}

func (p *pair) needsObjects() bool {
	return slices.ContainsFunc(p.changes, func(c *change) bool { return c.effect != 0 })
}

// versionsToRead is empty if nothing narrowed. It holds nil if any version will do.
func (u *Update) versionsToRead() []*crd.Version {
	var versions []*crd.Version
	for _, p := range u.pairs {
		if p.needsObjects() && !slices.Contains(versions, p.old) {
			versions = append(versions, p.old)
		}
	}
	if len(versions) == 0 && len(u.removed) > 0 {
		return []*crd.Version{nil}
	}
	return versions
}

func (u *Update) countManagers(object map[string]any, counts map[string]*objectCount) {
	value, _ := crd.Pointer{"metadata", "managedFields"}.Get(object)
	entries, _ := value.([]any)
	for _, entry := range entries {
		value, _ = crd.Pointer{"apiVersion"}.Get(entry)
		apiVersion, _ := value.(string)
		if _, version, _ := strings.Cut(apiVersion, "/"); u.removed[version] != nil {
			if counts[version] == nil {
				counts[version] = &objectCount{}
			}
			counts[version].add(object)
		}
	}
}

// verdicts says how each outcome is reported.
var verdicts = [outcomes]struct {
	check      *check.Check
	text, help string
}{
	filled:     {DefaultChanged, "would read back with it at once", "make sure that the default means what leaving the field out meant"},
	lostLittle: {DataLost, "would lose only status, the old default or null", ""},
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

// MissingConversion reports a conversion webhook whose Service is known not to exist.
func MissingConversion(ctx context.Context, c *crd.CRD, cluster Cluster) []check.Finding {
	service := conversionService(c)
	if service == nil || cluster.ServiceExists == nil {
		return nil
	}
	if exists, err := cluster.ServiceExists(ctx, service.Namespace, service.Name); exists || err != nil {
		return nil
	}
	f := ConversionMissing.New(fmt.Sprintf("the conversion webhook's Service %s/%s does not exist", service.Namespace, service.Name))
	f.CRD, f.Field, f.At = c.Name(), "apiVersion", crd.Pointer{"spec", "conversion", "webhook", "clientConfig", "service"}
	f.Note, f.Help = "until it does, objects in another version can be neither read nor deleted", "deploy the webhook, or correct the Service's name and namespace"
	return []check.Finding{f}
}
