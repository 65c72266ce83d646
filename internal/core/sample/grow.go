package sample

import (
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// mostGrownBytes keeps a grown object within what etcd stores by default.
const mostGrownBytes = 1 << 20

// Growth describes a large value.
type Growth struct {
	// Sizes gives the length of lists, maps and strings.
	Sizes schema.Bounds
	// Fields are present wherever they can be, and differ from one element to the next.
	Fields []*schema.Node
	// Repeat gives all lists the same run of values. Otherwise no two lists share one.
	Repeat bool
}

// Grow enlarges a value of n. It fails if the result would be too large to store.
func (b *Builder) Grow(n *schema.Node, value any, g Growth) (any, bool) {
	r := grower{Builder: b, Growth: g, onTheWay: map[*schema.Node]bool{}}
	targets := slices.Clone(g.Fields)
	for sized := range g.Sizes {
		targets = append(targets, sized)
	}
	for _, target := range targets {
		for ; target != nil; target = target.Parent {
			r.onTheWay[target] = true
		}
	}
	if b.Exhausted() || r.leastBytes(n) > mostGrownBytes {
		return nil, false
	}
	value = r.grow(n, value, 0)
	const bytesPerAttempt = 256
	return value, b.Spend(r.bytes/bytesPerAttempt) && r.bytes <= mostGrownBytes
}

type grower struct {
	*Builder
	Growth
	onTheWay map[*schema.Node]bool
	elements int
	bytes    int
}

// leastBytes is a lower bound on the size of the result, which saves building most that are too large.
func (r *grower) leastBytes(top *schema.Node) (total uint64) {
	for n := range r.onTheWay {
		if !n.Within(top) {
			continue
		}
		bytes := uint64(len(n.Name) + len(`"",`))
		if n.Type == "string" {
			bytes += uint64(max(r.Sizes[n], 0))
		}
		for _, step := range n.PathFrom(top) {
			if step.Step != schema.Property {
				bytes = celrule.MultiplyCost(bytes, uint64(max(r.Sizes[step.Parent], 1)))
			}
		}
		total = celrule.AddCost(total, bytes)
	}
	return total
}

// grow enlarges the value, which is the serial-th of its kind.
func (r *grower) grow(n *schema.Node, value any, serial int) any {
	size, sized := r.Sizes[n]
	switch current := value.(type) {
	case []any, map[string]any:
		if n.Element() != nil && r.onTheWay[n] {
			return r.growElements(n, max(int(size), leastSize(n), 1))
		}
		if n.Type == "object" {
			return r.growProperties(n, cloneObject(value), serial)
		}
	case string:
		if sized && int(size) > len(current) {
			r.bytes += int(min(size, mostGrownBytes+1))
			return r.padded(n, current, int(size))
		}
	}
	return value
}

func (r *grower) growProperties(n *schema.Node, object map[string]any, serial int) map[string]any {
	for _, child := range n.Children {
		if !r.onTheWay[child] || child.InObjectMeta() {
			continue
		}
		element := object[child.Name]
		if slices.Contains(r.Fields, child) && child.Type != "object" && len(child.Limits.Enum) == 0 && child.Type != "boolean" {
			element = r.variant(child, serial)
		} else if element == nil {
			element = r.Minimal(child)
		}
		r.bytes += len(child.Name) + jsonvalue.Size(element)
		object[child.Name] = r.grow(child, element, serial)
	}
	return object
}

func (r *grower) growElements(n *schema.Node, size int) any {
	var items []any
	entries := map[string]any{}
	for i := 0; i < size && r.bytes <= mostGrownBytes; i++ {
		serial := r.elements
		r.elements++
		if r.Repeat {
			serial = i
		}
		element := r.variant(n.Element(), serial)
		r.bytes += jsonvalue.Size(element) + len(mapKey(i)) + len(`"":,`)
		element = r.grow(n.Element(), element, serial)
		if n.Item != nil {
			items = append(items, element)
		} else {
			entries[mapKey(i)] = element
		}
	}
	if n.Item != nil {
		return items
	}
	return entries
}

// padded lengthens a string at either end, if the node allows the result.
func (r *grower) padded(n *schema.Node, s string, size int) string {
	if r.bytes > mostGrownBytes || s == "" {
		return s
	}
	padding := size - len(s)
	for _, longer := range []string{strings.Repeat("a", padding) + s, s + strings.Repeat("a", padding), strings.Repeat(s[:1], padding) + s} {
		if allows(n, longer) {
			return longer
		}
	}
	return s
}

// variant starts again where a field runs out of values, so that they still differ within one list.
func (r *grower) variant(n *schema.Node, serial int) any {
	if least, most := n.Limits.Minimum, n.Limits.Maximum; least != nil && most != nil && *most-*least >= 1 && *most-*least < mostGrownBytes {
		serial %= int(*most - *least)
	}
	return r.Variant(n, serial)
}
