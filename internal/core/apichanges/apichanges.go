// Package apichanges lists the changes of a CRD that harm no object and still matter to its readers:
// what is added, what is deprecated, and the guarantees that they lose.
package apichanges

import (
	"fmt"
	"regexp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// Kind says what a change means to a reader.
type Kind int8

const (
	// Added is a CRD, version, field, subresource or name that is new.
	Added Kind = iota
	// Deprecated is a version or field that is newly marked so.
	Deprecated
	// Weakened is a guarantee that readers lose.
	Weakened
)

// Change is one such change.
type Change struct {
	Kind    Kind
	Version string
	// Path is empty for a change that is not at a field.
	Path fieldpath.Pointer
	// Keyword and Value are the change as data.
	Keyword string
	Value   any
	// Description is a sentence. If there is a Path, it begins with that.
	Description string
	At          fieldpath.Pointer
}

// Between lists the changes in the served versions. old is nil for a CRD that is new.
func Between(old, next *schema.CRD) []Change {
	if old == nil {
		return []Change{{Kind: Added, Description: fmt.Sprintf("the kind %s is added", next.Definition.Spec.Names.Kind)}}
	}
	var changes []Change
	for _, name := range next.Definition.Spec.Names.ShortNames {
		if !slices.Contains(old.Definition.Spec.Names.ShortNames, name) {
			changes = append(changes, Change{Kind: Added, Description: fmt.Sprintf("the short name %q is added", name)})
		}
	}
	for _, v := range next.Served() {
		c := comparison{old: old.Version(v.Name), next: v}
		c.compareVersion()
		changes = append(changes, c.changes...)
	}
	return changes
}

// comparison compares one served version with its namesake, which may be nil.
type comparison struct {
	old, next *schema.Version
	changes   []Change
}

func (c *comparison) addForVersion(kind Kind, format string, args ...any) {
	c.changes = append(c.changes, Change{Kind: kind, Version: c.next.Name, Description: fmt.Sprintf(format, args...), At: c.next.At()})
}

func (c *comparison) add(kind Kind, n *schema.Node, keyword string, value any, rest string) {
	c.changes = append(c.changes, Change{
		Kind: kind, Version: c.next.Name, Path: n.Steps(), Keyword: keyword, Value: value,
		Description: n.Label() + " " + rest, At: c.next.NodeAt(n),
	})
}

func (c *comparison) compareVersion() {
	if c.old == nil || !c.old.Served {
		c.addForVersion(Added, "version %s is added", c.next.Name)
		return
	}
	if c.next.Deprecated && !c.old.Deprecated {
		c.addForVersion(Deprecated, "version %s is deprecated", c.next.Name)
	}
	if c.next.Scale() != nil && c.old.Scale() == nil {
		c.addForVersion(Added, "the scale subresource is added")
	}
	for _, field := range c.next.SelectableFields {
		if !slices.Contains(c.old.SelectableFields, field) {
			c.addForVersion(Added, "field selectors can use %s", schema.ScalePath(field.JSONPath))
		}
	}
	if c.old.Usable() && c.next.Usable() {
		c.compareField(c.old.Root(), c.next.Root(), c.old.Schema.OpenAPIV3Schema, c.next.Schema.OpenAPIV3Schema)
	}
}

// deprecation matches the notice that Go's convention puts in a comment, and so in a description.
var deprecation = regexp.MustCompile(`(?im)(^|[.\s])deprecated[:.]|^deprecated\b|\bis deprecated\b`)

func (c *comparison) compareField(old, next *schema.Node, oldSource, nextSource *apiextensionsv1.JSONSchemaProps) {
	if oldSource.Description != nextSource.Description && deprecation.MatchString(nextSource.Description) && !deprecation.MatchString(oldSource.Description) {
		c.add(Deprecated, next, "description", nil, "is deprecated")
	}
	c.compareGuarantees(old, next)
	for _, child := range next.Children {
		twin := old.Property(child.Name)
		switch {
		case twin == nil:
			c.add(Added, child, "properties", nil, "is added")
		case !twin.Implicit:
			c.compareField(twin, child, new(oldSource.Properties[child.Name]), new(nextSource.Properties[child.Name]))
		}
	}
	if old.Item != nil && next.Item != nil {
		c.compareField(old.Item, next.Item, oldSource.Items.Schema, nextSource.Items.Schema)
	}
	if old.MapValue != nil && next.MapValue != nil {
		c.compareField(old.MapValue, next.MapValue, oldSource.AdditionalProperties.Schema, nextSource.AdditionalProperties.Schema)
	}
}

func (c *comparison) compareGuarantees(old, next *schema.Node) {
	if old.Required() && !next.AlwaysThere() {
		c.add(Weakened, next, "required", nil, "is no longer required")
	}
	if next.Nullable && !old.Nullable {
		c.add(Weakened, next, "nullable", nil, "can now be null")
	}
	if old.TypeName() != next.TypeName() && (next.Type == "" || old.Type == "integer" && next.Type == "number") {
		c.add(Weakened, next, "type", next.TypeName(), "can now be of type "+next.TypeName())
	}
	c.compareEnums(old, next)
}

func (c *comparison) compareEnums(old, next *schema.Node) {
	if len(old.Limits.Enum) == 0 {
		return
	}
	if len(next.Limits.Enum) == 0 {
		c.add(Weakened, next, "enum", nil, "is no longer limited to the values of an enum")
		return
	}
	known := map[string]bool{}
	for _, value := range schema.EnumValues(old.Limits.Enum) {
		known[text.ShowWhole(value)] = true
	}
	var values []any
	var shown []string
	for _, value := range schema.EnumValues(next.Limits.Enum) {
		if !known[text.ShowWhole(value)] {
			values, shown = append(values, value), append(shown, text.Show(value))
		}
	}
	if len(values) > 0 {
		c.add(Weakened, next, "enum", values, "can now be "+text.List(shown))
	}
}
