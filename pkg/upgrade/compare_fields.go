package upgrade

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// comparer classifies the differences between the schemas of a pair.
type comparer struct {
	*pair
	builder *sample.Builder
}

func (c comparer) compare(old, next *schema.Node) {
	c.compareDefaults(old, next)
	if !c.compareTypes(old, next) {
		return
	}
	if old.Nullable && !next.Nullable {
		c.add(next, "nullable", drops|invalidates, "can no longer be null")
	}
	c.compareLimits(old, next)
	c.compareRules(old, next)
	c.compareTopology(old, next)
	switch {
	case old.Item != nil && next.Item != nil:
		c.compare(old.Item, next.Item)
	case next.Item != nil && isAny(old):
		c.add(next, "items", drops|invalidates, "now has a schema for its items")
	}
	if old.Type == "object" || isAny(old) {
		c.compareProperties(old, next)
	}
}

func isAny(n *schema.Node) bool { return n.Type == "" && !n.XIntOrString }

// compareTypes is false if the types have so little in common that the rest is not worth comparing.
func (c comparer) compareTypes(old, next *schema.Node) bool {
	if old.TypeName() == next.TypeName() {
		return true
	}
	widens := isAny(next) || old.Type == "integer" && next.Type == "number" ||
		next.XIntOrString && (old.Type == "integer" || old.Type == "string")
	if !widens || c.isReadByRule(next) {
		harm := invalidates
		if old.Type == "object" || old.Type == "array" || isAny(old) {
			harm |= drops
		}
		c.add(next, "type", harm, "changes its type from %s to %s", old.TypeName(), next.TypeName())
	}
	return widens
}

// isReadByRule reports whether a rule of the new schema names the field, and so may see a change in its type or presence.
func (c comparer) isReadByRule(n *schema.Node) bool {
	return n.Nearest(func(above *schema.Node) bool {
		return slices.ContainsFunc(above.Rules, func(r *schema.Rule) bool {
			return celrule.Test(r).Err == nil && slices.Contains(c.builder.Analyze(r, celrule.Test(r)).Mentions, n)
		})
	}) != nil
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

func (c comparer) compareProperties(old, next *schema.Node) {
	for _, child := range old.Children {
		if twin := next.Key(child.Name); twin == nil && !survives(child, next) {
			c.add(child, "", drops|invalidIf(keepingOf(next) == refused), "is removed")
		} else if twin != nil && !twin.Implicit {
			c.compare(child, twin)
		}
	}
	for _, child := range next.Children {
		switch twin := old.Key(child.Name); {
		case twin != nil && (twin.Implicit || twin.Step == schema.MapValue):
			c.compare(twin, child)
		case twin != nil:
		case keepingOf(old) > refused && !next.InObjectMeta():
			// Objects may already hold anything under this name.
			if !isAny(child) || len(child.Walk()) > 1 || child.ValueValidation != nil && !isEmptyLimits(child) || !child.Nullable {
				c.add(child, "", drops|invalidates, "is now declared, where any content was kept")
			}
			c.compareDefaults(nil, child)
		case next.InObjectMeta() && (child.RunsRules() || slices.ContainsFunc(child.Walk(), func(n *schema.Node) bool { return !isEmptyLimits(n) })):
			c.add(child, "", invalidates, "now has constraints")
		default:
			c.compareDefaults(nil, child)
		}
	}
	c.compareUndeclared(old, next)
}

func invalidIf(condition bool) effect {
	if condition {
		return invalidates
	}
	return 0
}

// survives reports whether every value of a field stays as it is under an object that does not declare it.
func survives(field, holder *schema.Node) bool {
	scalar := field.Type != "object" && field.Type != "array" && !isAny(field)
	return keepingOf(holder) == keptWhole || keepingOf(holder) == keptShallow && scalar
}

func (c comparer) compareUndeclared(old, next *schema.Node) {
	switch before, after := keepingOf(old), keepingOf(next); {
	case before == keptBySchema && after == keptBySchema:
		c.compare(old.MapValue, next.MapValue)
	case before <= refused, before == after, after == keptWhole, before == keptBySchema && survives(old.MapValue, next):
	case after == keptBySchema:
		c.add(next, "additionalProperties", drops|invalidates, "now has a schema for its values")
	case before == keptWhole:
		c.add(next, "", drops|invalidIf(after == refused), "no longer preserves unknown fields")
	default:
		c.add(next, "", drops|invalidIf(after == refused), "no longer keeps the values of keys that it does not declare")
	}
}

// compareTopology compares Kubernetes' own markers.
func (c comparer) compareTopology(old, next *schema.Node) {
	forClients := func(keyword, format string, args ...any) {
		c.add(next, keyword, 0, format+", which changes how server-side apply merges it", args...).unharmed = ClientsBroken
	}
	lostKeys := slices.ContainsFunc(old.XListMapKeys, func(key string) bool { return !slices.Contains(next.XListMapKeys, key) })
	switch before, after := old.ListType(), next.ListType(); {
	case before == after && lostKeys:
		c.add(next, schema.ListTypeKeyword, invalidates, "changes its keys from %s to %s", text.List(old.XListMapKeys), text.List(next.XListMapKeys))
	case before == after && len(old.XListMapKeys) != len(next.XListMapKeys):
		forClients("x-kubernetes-list-map-keys", "changes its keys from %s to %s", text.List(old.XListMapKeys), text.List(next.XListMapKeys))
	case before == after:
	case after == "atomic" || before == "map":
		forClients(schema.ListTypeKeyword, "changes its list type from %s to %s", before, after)
	default:
		c.add(next, schema.ListTypeKeyword, invalidates, "changes its list type from %s to %s", before, after)
	}
	if before, after := mapType(old), mapType(next); before != after && old.Type == next.Type {
		forClients("x-kubernetes-map-type", "changes its map type from %s to %s", before, after)
	}
	switch {
	case old.IsResource() == next.IsResource():
	case next.IsResource():
		c.add(next, schema.EmbeddedKeyword, drops|invalidates, "becomes an embedded resource")
	case keepingOf(next) != keptWhole || next.Property("metadata") != nil:
		c.add(next, "", drops, "is no longer an embedded resource, so its apiVersion, kind and metadata are pruned like other fields")
	}
}

func mapType(n *schema.Node) string {
	if n.XMapType == nil {
		return "granular"
	}
	return *n.XMapType
}

// compareDefaults takes nil for a field that is new.
func (c comparer) compareDefaults(old, next *schema.Node) {
	var before any
	if old != nil {
		before = old.Default.Object
	}
	after := next.Default.Object
	var found *change
	switch {
	case jsonvalue.Equal(before, after):
		return
	case before == nil:
		found = c.add(next, "default", fills|invalidIf(c.isConstrainedFromAbove(next)), "gets the default %s", text.Show(after))
	case after == nil:
		found = c.add(next, "", 0, "loses its default %s", text.Show(before))
	default:
		found = c.add(next, "default", 0, "changes its default from %s to %s", text.Show(before), text.Show(after))
	}
	found.unharmed, found.detail = DefaultChanged, text.ShowWhole([]any{before, after})
}

// isConstrainedFromAbove reports whether the presence of a field can make an object around it invalid.
func (c comparer) isConstrainedFromAbove(n *schema.Node) bool {
	if n.Step != schema.Property {
		return false
	}
	return c.isReadByRule(n) || n.Parent.Limits.MaxProperties != nil || slices.Contains(sample.JunctorFields(n.Parent), n) ||
		n.Parent.Step == schema.Item && slices.Contains(n.Parent.Parent.XListMapKeys, n.Name)
}
