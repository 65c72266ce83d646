package crd

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// tree is one schema in all the forms that are needed of it. Versions with equal schemas share it.
type tree struct {
	source  *apiextensionsv1.JSONSchemaProps
	release Release
	// neverPrunes is spec.preserveUnknownFields, which only CRDs that began as v1beta1 can have.
	neverPrunes bool

	prepare  sync.Once
	internal *apiextensions.JSONSchemaProps // nil if the schema is missing or unusable
	root     *Node
	nodes    []*Node
	rules    []*Rule

	hasEmbedded, hasDefaultInMap bool

	validate   sync.Once
	structural bool

	validators validators
}

var (
	noLimits      = &schema.ValueValidation{}
	anyString     = schema.Structural{Generic: schema.Generic{Type: "string"}}
	anyObject     = schema.Structural{Generic: schema.Generic{Type: "object"}}
	allowAnything = schema.Structural{Generic: anyObject.Generic, Extensions: schema.Extensions{XPreserveUnknownFields: true}}
)

func (t *tree) prepared() *tree {
	t.prepare.Do(func() {
		root := allowAnything
		internal := &apiextensions.JSONSchemaProps{}
		if t.source != nil && apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(t.source, internal, nil) == nil {
			if converted, err := schema.NewStructural(internal); err == nil {
				t.internal, root = internal, *converted
			}
		}
		t.root = t.grow(&Node{Structural: root, Step: Root})
	})
	return t
}

func (t *tree) isStructural() bool {
	t.validate.Do(func() {
		t.structural = t.prepared().internal != nil && len(schema.ValidateStructural(nil, &t.root.Structural)) == 0
	})
	return t.structural
}

// grow completes n and builds the nodes below it.
func (t *tree) grow(n *Node) *Node {
	n.tree, n.Limits = t, n.ValueValidation
	if n.Limits == nil {
		n.Limits = noLimits
	}
	first := len(t.nodes)
	if !n.Implicit {
		t.nodes = append(t.nodes, n)
	}
	t.hasEmbedded = t.hasEmbedded || n.XEmbeddedResource
	t.hasDefaultInMap = t.hasDefaultInMap || n.HasDefault() && n.InMap()
	for i, rule := range n.XValidations {
		n.Rules = append(n.Rules, &Rule{ValidationRule: rule, Node: n, Index: i})
	}
	t.rules = append(t.rules, n.Rules...)

	if len(n.Properties) > 0 {
		n.Children = make([]*Node, len(n.Properties))
		n.byName = make(map[string]*Node, len(n.Properties))
		for i, name := range slices.Sorted(maps.Keys(n.Properties)) {
			n.Children[i] = t.growBelow(n, Property, name, n.Properties[name])
			n.byName[name] = n.Children[i]
		}
	}
	if n.Items != nil {
		n.Item = t.growBelow(n, Item, "", *n.Items)
	}
	if n.AdditionalProperties != nil && n.AdditionalProperties.Structural != nil {
		n.MapValue = t.growBelow(n, MapValue, "", *n.AdditionalProperties.Structural)
	}
	switch {
	case n.IsResource():
		t.imply(n, "apiVersion", anyString)
		t.imply(n, "kind", anyString)
		t.imply(n, "metadata", anyObject)
	case n.IsObjectMeta():
		t.imply(n, "name", anyString)
		t.imply(n, "generateName", anyString)
	}
	n.span = [2]int{first, len(t.nodes)}
	return n
}

func (t *tree) growBelow(parent *Node, step Step, name string, s schema.Structural) *Node {
	n := t.grow(&Node{Structural: s, Parent: parent, Step: step, Name: name})
	// The API server runs no rule below a node that has no CEL type.
	if n.RunsRules() && (n.Type != "" || n.XIntOrString) {
		parent.ruled = append(parent.ruled, n)
	}
	return n
}

// imply adds a field that every resource has and that rules may read, unless the schema declares it.
func (t *tree) imply(parent *Node, name string, s schema.Structural) {
	if parent.byName[name] != nil {
		return
	}
	if parent.byName == nil {
		parent.byName = map[string]*Node{}
	}
	parent.byName[name] = t.grow(&Node{Structural: s, Parent: parent, Step: Property, Name: name, Implicit: true})
}

// Internal returns the schema in the API server's internal form, or nil if it is missing or unusable.
// It must not be changed.
func (v *Version) Internal() *apiextensions.JSONSchemaProps { return v.tree.prepared().internal }

// Rules returns every rule of the version's schema, parents' first.
func (v *Version) Rules() []*Rule { return v.tree.prepared().rules }

// HasEmbedded reports whether the version's schema has an embedded resource.
func (v *Version) HasEmbedded() bool { return v.tree.prepared().hasEmbedded }
