package schemadiff

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// compareMarkers compares Kubernetes' own keywords, rules apart.
func (c *comparison) compareMarkers(old, next *schema.Node) {
	c.compareListTypes(old, next)
	if before, after := mapType(old), mapType(next); before != after && old.Type == next.Type {
		c.add(next, Change{Kind: Clients, Keyword: "x-kubernetes-map-type", Old: before, New: after, BreaksClients: true},
			"changes its map type from %s to %s%s", before, after, mergesDifferently)
	}
	if old.IsResource() == next.IsResource() {
		return
	}
	change := Change{Keyword: schema.EmbeddedKeyword, Old: old.IsResource(), New: next.IsResource()}
	switch {
	case next.IsResource():
		change.Effects = Prunes | Invalidates
		c.add(next, change, "becomes an embedded resource")
	case keepingOf(next) != keptWhole || next.Property("metadata") != nil:
		change.Effects = Prunes
		c.add(next, change, "is no longer an embedded resource, so its apiVersion, kind and metadata are pruned like other fields")
	case c.isSeenByRule(next):
		c.alter(next, retyped, c.add(next, change, "is no longer an embedded resource"))
	}
}

const mergesDifferently = ", which changes how server-side apply merges it"

func (c *comparison) compareListTypes(old, next *schema.Node) {
	before, after := old.ListType(), next.ListType()
	lostKeys, newKeys := without(old.XListMapKeys, next.XListMapKeys), without(next.XListMapKeys, old.XListMapKeys)
	var change *Change
	switch {
	case before != after:
		change = c.add(next, Change{Keyword: schema.ListTypeKeyword, Old: listData(old), New: listData(next)},
			"changes its list type from %s to %s", before, after)
		// Items with distinct keys are distinct.
		change.Effects = invalidatesIf(after != "atomic" && before != "map")
	case len(lostKeys)+len(newKeys) > 0:
		change = c.add(next, Change{Keyword: schema.ListTypeKeyword, Old: listData(old), New: listData(next)},
			"changes its keys from %s to %s", text.List(old.XListMapKeys), text.List(next.XListMapKeys))
		change.Effects = invalidatesIf(len(lostKeys) > 0)
	default:
		return
	}
	if _, most := old.SizeRange(); most <= 1 {
		change.Effects = 0
	}
	change.BreaksClients = true
	if change.Effects == 0 {
		change.Description += mergesDifferently
	}
	switch {
	case c.isSeenByRule(next) || next.RunsRules():
		// Rules compare and join sets and map lists without regard to order.
		c.alter(next, retyped, change)
	case after == "atomic":
		change.Kind = Clients
	}
}

func listData(n *schema.Node) any {
	return map[string]any{"type": n.ListType(), "keys": asJSON(slices.Sorted(slices.Values(n.XListMapKeys)))}
}

func mapType(n *schema.Node) string {
	if n.XMapType == nil {
		return "granular"
	}
	return *n.XMapType
}
