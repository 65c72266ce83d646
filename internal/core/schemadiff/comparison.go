package schemadiff

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// comparison finds what the schema of one version does to objects that were valid under that of another.
//
// It works in two steps. A walk through both schemas lists the changes, and notes the fields whose values
// they alter, as a default does. Then rules and junctors, which read many fields at once, are proved.
type comparison struct {
	*update
	old, next *schema.Version

	changes []*Change
	// upgrade has the altered fields for the prover, and alterations the change behind each.
	upgrade     *celsyntax.Upgrade
	alterations []alteration
	// composites are the fields that have rules or junctors in either schema.
	composites []fieldPair
}

// fieldPair is a field in the old schema and in the new.
type fieldPair struct{ old, next *schema.Node }

// alteration ties a field of the new schema to the change that alters it.
type alteration struct {
	field *schema.Node
	kind  celsyntax.AlterationKind
	cause *Change
}

func (u *update) newComparison(old, next *schema.Version) *comparison {
	return &comparison{update: u, old: old, next: next, upgrade: celsyntax.NewUpgrade(old, next)}
}

func (c *comparison) run() []Change { return c.runFrom(c.old.Root(), c.next.Root()) }

// runFrom compares one field and all below it.
func (c *comparison) runFrom(old, next *schema.Node) []Change {
	c.walk(old, next)
	for _, pair := range c.composites {
		c.compareJunctors(pair.old, pair.next)
		c.compareRules(pair.old, pair.next)
	}
	return c.result()
}

func (c *comparison) walk(old, next *schema.Node) {
	if c.old.Name != c.next.Name {
		c.upgrade.Alter(c.next.Root().Property("apiVersion"), retyped)
	}
	c.compareField(old, next)
	c.noteDefaultsOnlyInSelf()
}

func (c *comparison) result() []Change {
	changes := make([]Change, len(c.changes))
	for i, change := range c.changes {
		changes[i] = *change
		changes[i].BreaksClients = change.BreaksClients || change.From == "" && change.Effects&(Prunes|Invalidates) != 0
	}
	return changes
}

// add records a change at a field of either schema. The description goes on from the field's name.
func (c *comparison) add(n *schema.Node, change Change, format string, args ...any) *Change {
	change.Version, change.Path = c.next.Name, n.Steps()
	change.Description = n.Label() + " " + fmt.Sprintf(format, args...)
	// What is gone has no place in the new manifest, so its nearest ancestor stands for it.
	holder := n.Nearest(func(above *schema.Node) bool {
		twin := c.next.Root().Counterpart(above)
		return twin != nil && !twin.Implicit
	})
	change.At = c.next.NodeAt(c.next.Root().Counterpart(holder))
	if holder == n && change.New != nil && change.Keyword != fieldKeyword {
		change.At = change.At.Key(change.Keyword)
	}
	c.changes = append(c.changes, &change)
	return &change
}

// alter records that a change makes rules, and perhaps junctors, see a field of the new schema differently.
func (c *comparison) alter(n *schema.Node, how celsyntax.Alteration, cause *Change) {
	c.upgrade.Alter(n, how)
	c.alterations = append(c.alterations, alteration{field: n, kind: how.Kind, cause: cause})
}

var (
	retyped       = celsyntax.Alteration{Kind: celsyntax.Retyped}
	unpredictable = celsyntax.Alteration{Kind: celsyntax.Unpredictable}
)

// isSeen reports whether a rule, a junctor or the scale subresource can see a field of the new schema.
func (c *comparison) isSeen(n *schema.Node) bool {
	return isConstrainedFromAbove(n) || junctorsAboveSee(n) || len(scaleFieldsIn(c.next, n)) > 0 || c.isSeenByRule(n)
}

// hasOtherVersions reports whether objects may have been written, or may be read, through another schema.
func (u *update) hasOtherVersions() bool { return len(u.old.Versions) > 1 || len(u.next.Versions) > 1 }

// storedElsewhere returns the other versions in which objects may be stored with a value for a field.
func (c *comparison) storedElsewhere(n *schema.Node) []*schema.Version {
	return slices.DeleteFunc(c.storedBefore(), func(v *schema.Version) bool { return v.Name == c.old.Name || !mayHold(v, n) })
}

// mayHold reports whether a version keeps a value at the place of another version's field.
func mayHold(v *schema.Version, n *schema.Node) bool {
	if v.Root().Counterpart(n) != nil {
		return true
	}
	declared := n.Nearest(func(above *schema.Node) bool { return v.Root().Counterpart(above) != nil })
	return keepingOf(v.Root().Counterpart(declared)) > refused
}

func invalidatesIf(condition bool) Effect {
	if condition {
		return Invalidates
	}
	return 0
}
