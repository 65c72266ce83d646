package schemadiff

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/version"

	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Without a conversion webhook, an object is pruned and defaulted by the version that it is stored in, and
// then pruned and validated by the version of the request. A write stores what the storage version keeps.
// So a change can make objects meet the schema of a version that does not change itself.

// meeting is a version of the old CRD whose objects meet the schema of another version of the new one.
type meeting struct {
	from, to *schema.Version
	// listed are the effects worth listing, and certain those of them that would harm a client that works today.
	listed, certain Effect
	// reason ends the description of each change.
	reason string
}

func (u *update) compareAcrossVersions() {
	for _, m := range u.meetings() {
		changes := u.newComparison(m.from, m.to).run()
		for _, c := range slices.Concat(changes, u.scaleChanges(m.from, m.to)) {
			if c.Effects&m.listed == 0 {
				continue
			}
			if c.From == "" {
				c.From = m.from.Name
			}
			c.Effects, c.BreaksClients = c.Effects&m.certain, false
			c.Description += " " + m.reason
			u.changes = append(u.changes, c)
		}
	}
	if !u.next.ConvertsByWebhook() {
		u.compareStoredDefaults()
	}
}

// Preferred returns the served version that discovery names first, and kubectl therefore uses. It is nil if none is served.
func Preferred(c *schema.CRD) *schema.Version {
	served := c.Served()
	if len(served) == 0 {
		return nil
	}
	return slices.MaxFunc(served, func(a, b *schema.Version) int { return version.CompareKubeAwareVersionStrings(a.Name, b.Name) })
}

func (u *update) meetings() []meeting {
	before, after := u.old.Storage(), u.next.Storage()
	if before == nil || after == nil {
		return nil
	}
	const both = Prunes | Invalidates
	var all meetings
	if u.storageMoves() {
		effects := Prunes
		// While both versions were and stay served, the move changes nothing about what either accepts.
		bothServed := isServed(u.old.Version(after.Name)) && isServed(u.next.Version(before.Name))
		if after.Served && !bothServed {
			effects = both
		}
		reason := fmt.Sprintf("as storage moves from %s to %s", before.Name, after.Name)
		for _, stored := range u.storedBefore() {
			all.add(meeting{stored, after, Prunes, Prunes, reason})
		}
		all.add(meeting{before, after, effects, effects, reason})
	}
	if was, is := Preferred(u.old), Preferred(u.next); was != nil && is != nil && !u.dropsWebhook() {
		all.add(meeting{was, is, both, both, fmt.Sprintf("as the preferred version changes from %s to %s", was.Name, is.Name)})
	}
	for _, to := range byName(u.next.Versions) {
		if to.Served && !isServed(u.old.Version(to.Name)) {
			all.add(meeting{before, to, both, 0, fmt.Sprintf("in the newly served %s, against %s", to.Name, before.Name)})
		}
		if u.dropsWebhook() {
			u.addUnconverted(&all, to)
		}
	}
	if u.next.ConvertsByWebhook() {
		// What a webhook makes of an object cannot be told from the schemas.
		for i := range all {
			all[i].certain = 0
		}
	}
	return all
}

// addUnconverted adds the meetings of stored objects with a version to which no webhook converts them any more.
func (u *update) addUnconverted(all *meetings, to *schema.Version) {
	var effects Effect
	if to.Served {
		effects = Invalidates
	}
	if to.Storage || to.Served {
		effects |= Prunes
	}
	for _, stored := range u.storedBefore() {
		reason := fmt.Sprintf("in %s, to which no webhook converts from %s any more", to.Name, stored.Name)
		all.add(meeting{stored, to, effects, effects, reason})
	}
}

func isServed(v *schema.Version) bool { return v != nil && v.Served }

type meetings []meeting

// add merges meetings of the same two versions. The first keeps its reason.
func (all *meetings) add(m meeting) {
	if m.from.Name == m.to.Name || m.listed == 0 {
		return
	}
	i := slices.IndexFunc(*all, func(other meeting) bool { return other.from == m.from && other.to == m.to })
	if i < 0 {
		*all = append(*all, m)
		return
	}
	(*all)[i].listed |= m.listed
	(*all)[i].certain |= m.certain
}

// compareStoredDefaults lists the new defaults that objects get when they are read, and bring into other versions.
func (u *update) compareStoredDefaults() {
	if len(u.next.Versions) == 1 || u.old.Storage() == nil {
		return
	}
	for _, stored := range u.storedAfter() {
		gained := u.gainedDefaults(stored)
		for _, served := range byName(u.next.Served()) {
			if len(gained) == 0 || served.SharesSchema(stored) {
				continue
			}
			before := u.old.Version(served.Name)
			if !isServed(before) {
				before = u.old.Storage()
			}
			u.changes = append(u.changes, u.newComparison(before, served).runWithDefaultsOf(stored, gained)...)
		}
	}
}

// gainedDefaults returns the fields of a version whose default the objects stored in it did not get before.
func (u *update) gainedDefaults(stored *schema.Version) []*schema.Node {
	before := u.old.Version(stored.Name)
	if before == nil || !u.holdsObjects(before) {
		before = u.old.Storage()
	}
	if before.Name == stored.Name && u.sameSchema(before, stored) {
		return nil
	}
	var gained []*schema.Node
	for _, n := range stored.Root().Walk() {
		if !n.HasDefault() || n.Step != schema.Property {
			continue
		}
		if twin := before.Root().Counterpart(n); twin == nil || !jsonvalue.Equal(twin.Default.Object, n.Default.Object) {
			gained = append(gained, n)
		}
	}
	return gained
}
