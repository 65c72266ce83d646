package schemadiff

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

func (c *comparison) compareDefaults(old, next *schema.Node) {
	before, after := old.Default.Object, next.Default.Object
	if jsonvalue.Equal(before, after) {
		return
	}
	if before == nil {
		c.addDefault(old, next)
		return
	}
	change := Change{Kind: Default, Keyword: "default", Old: before, New: after, BreaksClients: true}
	var listed *Change
	if after == nil {
		listed = c.add(next, change, "loses its default %s", text.Show(before))
	} else {
		listed = c.add(next, change, "changes its default from %s to %s", text.Show(before), text.Show(after))
	}
	if c.reliesOnDefault(old) {
		c.alter(next, unpredictable, listed)
		listed.Effects = invalidatesIf(after == nil && next.Required() || after != nil && !c.isValid(next, next.WithDefaults(after)))
	}
}

// reliesOnDefault reports whether a valid object may have a field's value only through its default, and
// will see the default change. That takes a version that stores objects without it.
func (c *comparison) reliesOnDefault(old *schema.Node) bool {
	lacksIt := func(v *schema.Version) bool {
		twin := v.Root().Counterpart(old)
		return twin == nil || !twin.AlwaysThere()
	}
	keepsIt := func(v *schema.Version) bool {
		twin := v.Root().Counterpart(old)
		return twin != nil && twin.HasDefault() && jsonvalue.Equal(twin.Default.Object, old.Default.Object)
	}
	allKeepIt := !slices.ContainsFunc(c.storedAfter(), func(v *schema.Version) bool { return !keepsIt(v) })
	writers := slices.Concat(c.update.old.Served(), c.storedBefore())
	return old.Step == schema.Property && !allKeepIt && !c.update.old.ConvertsByWebhook() && slices.ContainsFunc(writers, lacksIt)
}

// addDefault is for a field that had no default. old is nil if the field is new.
func (c *comparison) addDefault(old, next *schema.Node) {
	value := next.Default.Object
	change := c.add(next, Change{Kind: Default, Keyword: "default", New: value}, "gets the default %s", text.Show(value))
	// The default of an item replaces only a null, which no valid object has there.
	if next.Step == schema.Property && (old == nil || !old.Required()) {
		c.applyDefault(next, next.WithDefaults(value), change)
	}
}

// applyDefault notes that objects which lack a field get a value for it.
func (c *comparison) applyDefault(n *schema.Node, value any, cause *Change) {
	cause.Effects = Defaults | invalidatesIf(!c.isValid(n, value) || isConstrainedFromAbove(n))
	c.alter(n, celsyntax.Alteration{Kind: celsyntax.Defaulted, Default: value}, cause)
}

// isValid reports whether a field takes a value in a create, and in an update that leaves it unchanged.
func (c *comparison) isValid(n *schema.Node, value any) bool {
	if !n.Allows(value) || breaksScale(c.next, n, value) {
		return false
	}
	// Past this cost for all defaults together, one that rules see counts as invalid.
	const mostCost = celrule.RequestCostLimit
	passes := func(old any) bool {
		return c.runner.Counted < mostCost && len(c.runner.RunContext(c.ctx, n, value, old)) == 0 && c.ctx.Err() == nil
	}
	return !n.RunsRules() || passes(value) && passes(nil)
}

// isConstrainedFromAbove reports whether giving a field a value can break a plain keyword of a value around it.
func isConstrainedFromAbove(n *schema.Node) bool {
	if n.Step != schema.Property {
		return false
	}
	holder := n.Parent
	if most := holder.Limits.MaxProperties; most != nil && (!holder.Closed() || holder.IsResource() || *most < int64(len(holder.Children))) {
		return true
	}
	if holder.Step == schema.Item && slices.Contains(holder.Parent.XListMapKeys, n.Name) {
		return true
	}
	return holder.Nearest(func(above *schema.Node) bool { return len(above.Limits.Enum) > 0 || above.ListType() == "set" }) != nil
}

// noteDefaultsOnlyInSelf finds the defaults that a write gets and a stored object may not, before or after
// the update. A write is defaulted by the version of the request, and oldSelf by the one that it is stored in.
func (c *comparison) noteDefaultsOnlyInSelf() {
	if !c.hasOtherVersions() || !slices.ContainsFunc(c.composites, func(pair fieldPair) bool { return len(pair.next.Rules) > 0 }) {
		return
	}
	note := func(written *schema.Version, stored []*schema.Version) {
		for _, n := range written.Root().Walk() {
			if n.HasDefault() && n.Step == schema.Property && slices.ContainsFunc(stored, func(v *schema.Version) bool { return mayLack(v, n) }) {
				kept := n.Nearest(func(above *schema.Node) bool { return c.next.Root().Counterpart(above) != nil })
				c.upgrade.DefaultOnlyInSelf(c.next.Root().Counterpart(kept))
			}
		}
	}
	note(c.old, c.storedBefore())
	note(c.next, c.storedAfter())
}

// mayLack reports whether an object that is stored in a version can have the parent of a field, and not the field.
func mayLack(v *schema.Version, n *schema.Node) bool {
	twin := v.Root().Counterpart(n)
	return mayHold(v, n.Parent) && (twin == nil || !twin.AlwaysThere())
}

// runWithDefaultsOf lists what some defaults of a stored version do to objects that are seen through c.next.
func (c *comparison) runWithDefaultsOf(stored *schema.Version, defaulted []*schema.Node) []Change {
	c.walk(c.old.Root(), c.next.Root())
	// The version's own changes are listed elsewhere. The prover keeps what they alter.
	c.changes, c.alterations = nil, nil
	for _, source := range defaulted {
		field, old := c.next.Root().Counterpart(source), c.old.Root().Counterpart(source)
		if field == nil || c.old.Root().Counterpart(source.Parent) == nil || jsonvalue.Equal(field.Default.Object, source.Default.Object) {
			continue
		}
		change := c.add(field, Change{Kind: Default, Keyword: "default", From: stored.Name, New: source.Default.Object},
			"gets the default %s from the stored version %s, which %s shows", text.Show(source.Default.Object), stored.Name, c.next.Name)
		change.At = stored.NodeAt(source).Key("default")
		if old != nil && old.Required() && !old.HasDefault() {
			continue
		}
		value := source.WithDefaults(source.Default.Object)
		_, _ = field.Prune(value) // Malformed metadata makes the value invalid.
		c.applyDefault(field, field.WithDefaults(value), change)
		if old != nil && old.HasDefault() {
			c.alter(field, unpredictable, change)
		}
	}
	for _, pair := range c.composites {
		c.recheckJunctors(pair.old, pair.next)
		for _, r := range pair.next.Rules {
			c.recheckRule(r)
		}
	}
	return c.result()
}
