package sample

import (
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// mostElements bounds the lists, maps and strings that a schema's lower bounds can make the builder create.
const mostElements = 1024

// Minimal returns a smallest value of n that is valid by itself, or the nearest to one that was found.
func (b *Builder) Minimal(n *schema.Node) any {
	if value, found := b.minimal[n]; found {
		return value
	}
	value := b.sketch(n)
	// The search below may ask for this node's value again.
	b.minimal[n] = value
	if n.RunsRules() || len(n.Limits.AllOf)+len(n.Limits.AnyOf)+len(n.Limits.OneOf) > 0 || n.Limits.Not != nil {
		repaired, ok := (&search{Builder: b, top: n}).find(value)
		if ok {
			b.minimal[n] = repaired
		}
	}
	return b.minimal[n]
}

// sketch returns a value that meets n's type, bounds and required fields.
func (b *Builder) sketch(n *schema.Node) any {
	switch {
	case n.Type == "array" && len(n.Limits.Enum) == 0:
		return b.resized(n, nil, leastSize(n))
	case n.Type == "object" && len(n.Limits.Enum) == 0:
		return b.sketchObject(n)
	default:
		return b.scalar(n)
	}
}

func leastSize(n *schema.Node) int {
	least, _ := n.SizeRange()
	return int(min(least, mostElements))
}

func (b *Builder) sketchObject(n *schema.Node) any {
	object := map[string]any{}
	for _, name := range n.RequiredNames() {
		child := n.Key(name)
		if child == nil && !n.Closed() || child != nil && !child.HasDefault() {
			object[name] = b.anyValue(child)
		}
	}
	switch {
	case n.Step == schema.Root:
		metadata := map[string]any{"name": b.Minimal(n.Property("metadata").Property("name"))}
		if b.version.CRD.Namespaced() {
			metadata["namespace"] = "default"
		}
		object["apiVersion"], object["kind"], object["metadata"] = b.version.APIVersion(), b.version.CRD.Definition.Spec.Names.Kind, metadata
	case n.XEmbeddedResource:
		for name, usual := range map[string]string{"apiVersion": "v1", "kind": "ConfigMap"} {
			object[name] = usual
			if !n.Property(name).Allows(usual) {
				object[name] = b.Minimal(n.Property(name))
			}
		}
	}
	if least := leastSize(n); least > 0 && least > len(cloneObject(n.WithDefaults(object))) {
		return b.resized(n, object, least)
	}
	return object
}

// anyValue is Minimal, also for a key that has no schema.
func (b *Builder) anyValue(n *schema.Node) any {
	if n == nil {
		return "a"
	}
	return b.Minimal(n)
}

func (b *Builder) resized(n *schema.Node, value any, size int) any {
	size = min(size, mostElements)
	switch {
	case n.Item != nil:
		items, _ := value.([]any)
		items = append([]any{}, items[:min(size, len(items))]...)
		for len(items) < size && b.spendOnElement(n.Item) {
			items = append(items, b.Variant(n.Item, len(items)))
		}
		return items
	case n.Type == "object":
		return b.resizedObject(n, cloneObject(value), size)
	default:
		return b.stringOfLength(n, size)
	}
}

func (b *Builder) resizedObject(n *schema.Node, object map[string]any, size int) map[string]any {
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(object))) {
		if len(object) > size && !slices.Contains(n.Limits.Required, key) {
			delete(object, key)
		}
	}
	for _, child := range n.Children {
		if _, found := object[child.Name]; !found && len(object) < size {
			object[child.Name] = b.Minimal(child)
		}
	}
	for i := 0; len(object) < size && !n.Closed() && b.spendOnElement(n.MapValue); i++ {
		if _, found := object[mapKey(i)]; !found {
			object[mapKey(i)] = b.anyValue(n.MapValue)
		}
	}
	return object
}

// spendOnElement counts one more element of a list or map as work, by its size. Lower bounds multiply as they
// nest, so this is what keeps a small schema from asking for a vast object.
func (b *Builder) spendOnElement(element *schema.Node) bool {
	const bytesPerAttempt = 16
	return b.Spend(1 + jsonvalue.Size(b.anyValue(element))/bytesPerAttempt)
}

func mapKey(i int) string { return letters(i) }

// Variant returns the i-th of a run of different values of n, as far as it has that many. The first is Minimal.
func (b *Builder) Variant(n *schema.Node, i int) any {
	base := b.Minimal(n)
	if i == 0 {
		return base
	}
	switch {
	case len(n.Limits.Enum) > 0 || n.Type != "object" && n.Type != "array":
		return scalarVariant(n, base, i)
	case n.Element() != nil:
		return b.Apply(n, base, Plan{{Node: n.Element(), Op: Set, Value: b.Variant(n.Element(), i)}})
	}
	if property := distinguishingProperty(n); property != nil {
		return b.Apply(n, base, Plan{{Node: property, Op: Set, Value: b.Variant(property, i)}})
	}
	if !n.Closed() {
		return b.Apply(n, base, Plan{{Node: n, Op: AddKey, Key: mapKey(i)}})
	}
	return base
}

// distinguishingProperty picks the property by which objects are best told apart: a list's key, a required
// field, one with many values.
func distinguishingProperty(n *schema.Node) *schema.Node {
	if len(n.Children) == 0 {
		return nil
	}
	rank := func(child *schema.Node) (points int) {
		for _, good := range []bool{
			n.Step == schema.Item && slices.Contains(n.Parent.XListMapKeys, child.Name),
			child.Type != "boolean" && len(child.Limits.Enum) == 0,
			child.Required(),
			child.Type == "string" || child.Type == "integer",
		} {
			points *= 2
			if good {
				points++
			}
		}
		return points
	}
	return slices.MaxFunc(n.Children, func(a, b *schema.Node) int { return rank(a) - rank(b) })
}

// Alternatives returns a few different values of n, Minimal first.
func (b *Builder) Alternatives(n *schema.Node) []any {
	const few, fewOfEnum = 3, 8
	var values []any
	for i := range max(few, min(len(n.Limits.Enum), fewOfEnum)) {
		value := b.Variant(n, i)
		if !slices.ContainsFunc(values, func(other any) bool { return jsonvalue.Equal(value, other) }) {
			values = append(values, value)
		}
	}
	// Rules may refuse the variants of a string that they parse.
	if n.Type == "string" && len(n.Rules) > 0 {
		valid := func(value any) bool { return len(b.Validate(n, value)) == 0 }
		if !slices.ContainsFunc(values[1:], valid) {
			if i := slices.IndexFunc(parsable, func(value any) bool { return value != values[0] && valid(value) }); i >= 0 {
				values = slices.Insert(values, 1, parsable[i])
			}
		}
	}
	return values
}
