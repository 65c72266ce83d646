package example

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// examplesOf returns the example of each field that has one of its own, or a part in that of an ancestor.
func examplesOf(v *schema.Version) map[*schema.Node]any {
	examples := map[*schema.Node]any{}
	var visit func(n *schema.Node, source *apiextensionsv1.JSONSchemaProps, example any)
	visit = func(n *schema.Node, source *apiextensionsv1.JSONSchemaProps, example any) {
		if source.Example != nil {
			example = nil
			_ = json.Unmarshal(source.Example.Raw, &example) // It was decoded from JSON.
		}
		if example != nil {
			examples[n] = example
		}
		fields, _ := example.(map[string]any)
		for _, child := range n.Children {
			visit(child, new(source.Properties[child.Name]), fields[child.Name])
		}
		if n.Item != nil {
			var first any
			if items, _ := example.([]any); len(items) > 0 {
				first = items[0]
			}
			visit(n.Item, source.Items.Schema, first)
		}
		if n.MapValue != nil {
			visit(n.MapValue, source.AdditionalProperties.Schema, nil)
		}
	}
	if v.Usable() {
		visit(v.Root(), v.Schema.OpenAPIV3Schema, nil)
	}
	return examples
}

// usualValues holds, by the end of a field's name, what such a field usually has. The first match counts.
var usualValues = []struct {
	endings []string
	values  []any
}{
	{[]string{"namespace"}, []any{"default"}},
	{[]string{"image"}, []any{"registry.example.com/app:1.0"}},
	{[]string{"apiversion"}, []any{"v1"}},
	{[]string{"kind"}, []any{"ConfigMap"}},
	{[]string{"version", "tag"}, []any{"1.0.0", "v1.0.0", "v1"}},
	{[]string{"url", "uri", "endpoint", "address"}, []any{"https://example.com"}},
	{[]string{"host", "hostname", "domain", "server", "dnsname"}, []any{"example.com"}},
	{[]string{"email"}, []any{"team@example.com"}},
	{[]string{"cidr"}, []any{"192.0.2.0/24"}},
	{[]string{"port"}, []any{int64(8080), "8080"}},
	{[]string{"path", "dir", "directory"}, []any{"/example"}},
	{[]string{"interval", "timeout", "duration", "period", "delay", "ttl"}, []any{"30s", int64(30)}},
	{[]string{"seconds"}, []any{int64(30)}},
	{[]string{"schedule"}, []any{"0 * * * *"}},
	{[]string{"memory", "storage", "size", "sizelimit"}, []any{"1Gi"}},
}

// fallbacks meet the patterns that are most common: a name, a kind, a duration, a host and a URL.
var fallbacks = []any{"example", "Example", "30s", "example.com", "https://example.com"}

// suggestions returns values for a scalar, or for content without a schema, the most telling first. Any may be invalid.
func (m *maker) suggestions(n *schema.Node) []any {
	var values []any
	if example := m.examples[n]; example != nil {
		values = append(values, example)
	}
	if n.HasDefault() {
		values = append(values, n.Default.Object)
	}
	if len(n.Limits.Enum) > 0 {
		return values
	}
	named := n.Nearest(func(above *schema.Node) bool { return above.Step == schema.Property })
	if named != nil {
		values = append(values, usualFor(strings.ToLower(named.Name))...)
	}
	switch {
	case n.Type == "boolean":
		return append(values, true)
	case n.XIntOrString, n.Type == "integer", n.Type == "number":
		return values
	case n.Limits.Format == "byte":
		return append(values, "ZXhhbXBsZQ==")
	default:
		return append(values, fallbacks...)
	}
}

func usualFor(name string) []any {
	for _, usual := range usualValues {
		for _, ending := range usual.endings {
			if strings.HasSuffix(name, ending) || strings.HasSuffix(name, ending+"s") {
				return usual.values
			}
		}
	}
	return nil
}

func isLeaf(n *schema.Node) bool { return len(n.Children) == 0 && n.Element() == nil }

// readable replaces each value of a valid object by the first suggestion that leaves the object valid.
func (m *maker) readable(object map[string]any) map[string]any {
	var visit func(n *schema.Node, value any)
	visit = func(n *schema.Node, value any) {
		switch container := value.(type) {
		case map[string]any:
			for _, child := range n.Children {
				if element, found := container[child.Name]; found && !identifiesRoot(child) {
					visit(child, element)
				}
			}
		case []any:
			if n.Item != nil && len(container) > 0 {
				visit(n.Item, container[0])
			}
		default:
			object = m.withSuggestion(object, n)
		}
	}
	visit(m.Version().Root(), object)
	return object
}

func (m *maker) withSuggestion(object map[string]any, n *schema.Node) map[string]any {
	for _, value := range m.suggestions(n) {
		if !n.Allows(value) {
			continue
		}
		if changed, valid := m.with(object, n, value); valid {
			return changed
		}
	}
	return object
}

func identifiesRoot(n *schema.Node) bool {
	return n.Parent.Step == schema.Root && (n.Name == "apiVersion" || n.Name == "kind")
}
