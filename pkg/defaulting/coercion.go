package defaulting

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// carrier returns the embedded resource whose apiVersion, kind or metadata n belongs to, or else n.
func carrier(n *schema.Node) *schema.Node {
	top := n.Nearest(func(m *schema.Node) bool {
		return m.Step == schema.Property && m.Parent.XEmbeddedResource && (m.Name == "apiVersion" || m.Name == "kind" || m.Name == "metadata")
	})
	if top == nil || top.Parent.Step == schema.Root {
		return n
	}
	return top.Parent
}

// inResource wraps a copy of a value of n into the least value of its carrier.
func inResource(n *schema.Node, value any) any {
	value = runtime.DeepCopyJSONValue(value)
	holder := carrier(n)
	if holder == n {
		return value
	}
	for ; n != holder; n = n.Parent {
		switch n.Step {
		case schema.Item:
			value = []any{value}
		case schema.MapValue:
			value = map[string]any{"a": value}
		case schema.Property, schema.Root:
			value = map[string]any{n.Name: value}
		}
	}
	resource := map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}
	wrapped, _ := value.(map[string]any)
	maps.Copy(resource, wrapped)
	return resource
}

// droppedFrom returns the places in a default that storing it loses, as seen from its carrier. The loss
// of an empty value does not count: coercion leaves those out and means nothing by it.
func droppedFrom(n *schema.Node) []fieldpath.Pointer {
	before, after := inResource(n, n.Default.Object), inResource(n, n.Default.Object)
	holder := carrier(n)
	_, _ = holder.Prune(after) // Malformed metadata makes the default invalid, which is another check.
	var dropped []fieldpath.Pointer
	for _, change := range jsonvalue.Changes(before, after) {
		owner, rest := holder.Follow(change.At)
		if change.Removed && change.Before != nil && (!jsonvalue.IsEmpty(change.Before) || len(rest) > 0 && !owner.InObjectMeta()) {
			dropped = append(dropped, change.At)
		}
	}
	return dropped
}
