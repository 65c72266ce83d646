package schemadiff

import (
	"reflect"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// The keywords of changes that no constant of package schema names.
const (
	// fieldKeyword is for a field that is added or removed.
	fieldKeyword    = "properties"
	preserveKeyword = "x-kubernetes-preserve-unknown-fields"
)

func (c *comparison) compareField(old, next *schema.Node) {
	if !c.compareTypes(old, next) {
		return
	}
	c.compareDefaults(old, next)
	c.compareNullable(old, next)
	c.compareLimits(old, next)
	c.compareMarkers(old, next)
	if len(old.Rules)+len(next.Rules) > 0 || hasJunctors(next.Limits) {
		c.composites = append(c.composites, fieldPair{old, next})
	}
	switch {
	case old.Item != nil && next.Item != nil:
		c.compareField(old.Item, next.Item)
	case next.Item != nil && isUntyped(old):
		c.add(next, Change{Keyword: "items", New: schemaData(c.next, next.Item), Effects: Prunes | Invalidates}, "gets a schema for its items")
	}
	if old.Type == "object" || isUntyped(old) {
		c.compareProperties(old, next)
		c.compareUndeclared(old, next)
	}
}

func isUntyped(n *schema.Node) bool { return n.Type == "" && !n.XIntOrString }

func isContainer(n *schema.Node) bool { return n.Type == "object" || n.Type == "array" || isUntyped(n) }

// compareTypes is false if the types have so little in common that the rest is not worth comparing.
func (c *comparison) compareTypes(old, next *schema.Node) bool {
	if old.TypeName() == next.TypeName() {
		return true
	}
	becomesIntOrString := next.XIntOrString && (old.Type == "integer" || old.Type == "string")
	widens := isUntyped(next) || becomesIntOrString || old.Type == "integer" && next.Type == "number"
	if widens && !c.isSeenByRule(next) {
		return true
	}
	change := c.add(next, Change{Keyword: "type", Old: schemaData(c.old, old), New: schemaData(c.next, next)},
		"changes its type from %s to %s", old.TypeName(), next.TypeName())
	switch {
	case !widens && isContainer(old):
		change.Effects = Prunes | Invalidates
	case !widens:
		change.Effects = Invalidates
	case !becomesIntOrString || celsyntax.HasOwnType(old):
		c.alter(next, retyped, change)
	}
	return widens
}

func (c *comparison) compareNullable(old, next *schema.Node) {
	change := Change{Keyword: "nullable", Old: old.Nullable, New: next.Nullable}
	switch {
	case old.Nullable == next.Nullable:
	case old.Nullable:
		change.Effects = Prunes | Invalidates
		c.add(next, change, "can no longer be null")
	case next.HasDefault() || c.hasOtherVersions() || c.isSeen(next):
		// A null that another schema let in is no longer pruned or defaulted.
		c.add(next, change, "can now be null")
	}
}

// keeping is what becomes of a key that an object does not declare.
type keeping int8

const (
	pruned keeping = iota
	refused
	// keptShallow keeps the key, and prunes inside its value.
	keptShallow
	keptBySchema
	keptWhole
)

func keepingOf(n *schema.Node) keeping {
	switch open := n.AdditionalProperties; {
	case n.MapValue != nil:
		return keptBySchema
	case open != nil && !open.Bool:
		return refused
	case open != nil:
		return keptShallow
	case n.Closed():
		return pruned
	default:
		return keptWhole
	}
}

func (c *comparison) compareProperties(old, next *schema.Node) {
	for _, child := range old.Children {
		twin := next.Key(child.Name)
		switch {
		case twin == nil:
			c.removeField(child, next)
		case !twin.Implicit:
			c.compareField(child, twin)
		}
	}
	for _, child := range next.Children {
		twin := old.Key(child.Name)
		switch {
		case twin == nil && keepingOf(old) > refused:
			c.declareField(child)
		case twin == nil:
			c.addField(old, child)
		case twin.Implicit || twin.Step == schema.MapValue:
			c.compareField(twin, child)
		}
	}
}

func (c *comparison) removeField(field, holder *schema.Node) {
	change := c.add(field, Change{Keyword: fieldKeyword, Old: schemaData(c.old, field)}, "is removed")
	if !survives(field, holder) {
		change.Effects = Prunes | invalidatesIf(keepingOf(holder) == refused || slices.Contains(holder.Limits.Required, field.Name))
	}
	c.alter(holder, retyped, change)
	for _, n := range field.Walk() {
		if n.HasDefault() && survives(field, holder) {
			lost := Change{Kind: Default, Keyword: "default", Old: n.Default.Object, BreaksClients: true}
			c.add(n, lost, "loses its default %s", text.Show(lost.Old))
		}
	}
}

// survives reports whether every value of a field stays as it is under an object that does not declare it.
func survives(field, holder *schema.Node) bool {
	return keepingOf(holder) == keptWhole || keepingOf(holder) == keptShallow && !isContainer(field)
}

// declareField is for a new field under which objects may already hold anything.
func (c *comparison) declareField(field *schema.Node) {
	change := c.add(field, Change{Keyword: fieldKeyword, New: schemaData(c.next, field)}, "is now declared, where any content was kept")
	hasConstraints := field.RunsRules() || slices.ContainsFunc(field.Walk(), func(n *schema.Node) bool { return !hasNoLimits(n) })
	keepsAnything := isUntyped(field) && field.Nullable && len(field.Walk()) == 1
	switch {
	case field.InObjectMeta():
		// Metadata has fixed types, and is coerced whatever the schema says.
		change.Effects = invalidatesIf(hasConstraints)
	case hasConstraints || !keepsAnything:
		change.Effects = Prunes | Invalidates
	}
	c.alter(field, unpredictable, change)
	if field.HasDefault() {
		c.addDefault(nil, field)
	}
}

func hasNoLimits(n *schema.Node) bool { return reflect.ValueOf(*n.Limits).IsZero() }

// addField is for a new field that the old schema pruned.
func (c *comparison) addField(oldParent, field *schema.Node) {
	stored := c.storedElsewhere(field)
	hasDefaults := slices.ContainsFunc(field.Walk(), (*schema.Node).HasDefault)
	isPlain := len(stored) == 0 && !hasDefaults && !field.RunsRules() && !field.Required()
	// Server-side apply takes the fields of other versions into an object that declares none.
	endsFreeForm := c.hasOtherVersions() && len(oldParent.Children) == 0
	if isPlain && !endsFreeForm && !c.isInOtherVersion(field) && !c.isSeen(field) {
		return
	}
	change := c.add(field, Change{Keyword: fieldKeyword, New: schemaData(c.next, field)}, "is added")
	if field.HasDefault() {
		c.addDefault(nil, field)
	}
	if len(stored) > 0 {
		c.reveal(field, stored, change)
	}
}

func (c *comparison) isInOtherVersion(field *schema.Node) bool {
	return slices.ContainsFunc(slices.Concat(c.update.old.Versions, c.update.next.Versions), func(v *schema.Version) bool {
		return v.Name != c.next.Name && mayHold(v, field)
	})
}

// reveal is for a new field whose values were stored all along, in versions that have it.
func (c *comparison) reveal(field *schema.Node, stored []*schema.Version, cause *Change) {
	c.alter(field, unpredictable, cause)
	cause.Effects |= invalidatesIf(isConstrainedFromAbove(field) || slices.ContainsFunc(scaleFieldsIn(c.next, field), func(scaled scaleField) bool {
		return !c.suitsScale(c.old, c.next, scaled)
	}))
	for _, v := range stored {
		twin := v.Root().Counterpart(field)
		if twin == nil {
			cause.Effects |= Invalidates
			continue
		}
		for _, change := range c.newComparison(v, c.next).runFrom(twin, field) {
			// What this version prunes of the field, it pruned before.
			if change.Effects&Invalidates != 0 {
				change.From, change.Effects, change.BreaksClients = v.Name, Invalidates, false
				change.Description += " against " + v.Name + ", whose stored values " + c.next.Name + " now shows"
				c.changes = append(c.changes, &change)
			}
		}
	}
}

// compareUndeclared compares what becomes of the keys that neither schema declares.
func (c *comparison) compareUndeclared(old, next *schema.Node) {
	before, after := keepingOf(old), keepingOf(next)
	if before == after {
		if after == keptBySchema {
			c.compareField(old.MapValue, next.MapValue)
		}
		return
	}
	keepsMore := before <= refused || after == keptWhole || before == keptBySchema && survives(old.MapValue, next)
	if keepsMore && !c.hasOtherVersions() && !c.isSeen(next) && !next.RunsRules() && !hasJunctors(next.Limits) {
		return
	}
	change := Change{Keyword: "additionalProperties", Old: schemaData(c.old, old), New: schemaData(c.next, next)}
	if before == keptWhole || after == keptWhole {
		change.Keyword = preserveKeyword
	}
	switch {
	case keepsMore:
		c.keepMore(next, c.add(next, change, "keeps more of the keys that it does not declare"))
	case after == keptBySchema:
		change.Effects = Prunes | Invalidates
		c.add(next, change, "now has a schema for its values")
	default:
		change.Effects = Prunes | invalidatesIf(after == refused)
		description := "no longer keeps the values of keys that it does not declare"
		if before == keptWhole {
			description = "no longer preserves unknown fields"
		}
		c.add(next, change, "%s", description).At = c.next.NodeAt(next)
	}
}

// keepMore is for an object that shows keys which it pruned. Only another version can have stored any.
func (c *comparison) keepMore(n *schema.Node, cause *Change) {
	c.alter(n, retyped, cause)
	showsStored := slices.ContainsFunc(c.storedElsewhere(n), func(v *schema.Version) bool {
		twin := v.Root().Counterpart(n)
		return twin == nil || keepingOf(twin) > refused ||
			slices.ContainsFunc(twin.Children, func(child *schema.Node) bool { return n.Property(child.Name) == nil })
	})
	if showsStored {
		cause.Effects |= invalidatesIf(keepingOf(n) == keptBySchema || n.Limits.MaxProperties != nil || hasJunctors(n.Limits))
	}
}
