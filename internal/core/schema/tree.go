package schema

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// Tree is one schema in all the forms that are needed of it. Versions with equal schemas share it.
type Tree struct {
	source  *apiextensionsv1.JSONSchemaProps
	release Release
	// neverPrunes is spec.preserveUnknownFields, which only CRDs that began as v1beta1 can have.
	neverPrunes bool

	prepare sync.Once
	usable  bool
	root    *Node
	nodes   []*Node
	rules   []*Rule

	hasEmbedded, hasDefaultInMap bool

	validate   sync.Once
	structural bool

	// Validators belongs to package apiserver.
	Validators Cache
}

var (
	noLimits      = &structuralschema.ValueValidation{}
	anyString     = structuralschema.Structural{Generic: structuralschema.Generic{Type: "string"}}
	anyObject     = structuralschema.Structural{Generic: structuralschema.Generic{Type: "object"}}
	allowAnything = apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
)

func (t *Tree) prepared() *Tree {
	t.prepare.Do(func() {
		var c converter
		if t.source != nil {
			t.root = t.grow(&Node{Step: Root}, *t.source, &c)
		}
		t.usable = t.source != nil && !c.failed
		if !t.usable {
			t.nodes, t.rules = nil, nil
			t.root = t.grow(&Node{Step: Root}, allowAnything, &c)
		}
	})
	return t
}

func (t *Tree) isStructural() bool {
	t.validate.Do(func() {
		t.structural = t.prepared().usable && len(structuralschema.ValidateStructural(nil, &t.root.Structural)) == 0
	})
	return t.structural
}

// RecordAccepted spares Structural its work on a CRD that the API server's validation has accepted as a new one.
func (c *CRD) RecordAccepted() {
	for _, v := range c.Versions {
		v.tree.validate.Do(func() { v.tree.structural = v.Usable() })
	}
}

// grow completes n from its source, and builds the nodes below it. A pointer would put each source on the heap.
func (t *Tree) grow(n *Node, source apiextensionsv1.JSONSchemaProps, c *converter) *Node {
	n.Structural = c.structural(&source)
	n.tree, n.Limits = t, cmp.Or(n.ValueValidation, noLimits)
	if n.IsObjectMeta() && !t.release.Has(StructuralExamples) {
		n.Example, n.ExternalDocs = structuralschema.JSON{}, nil
	}
	first := len(t.nodes)
	t.nodes = append(t.nodes, n)
	t.hasEmbedded = t.hasEmbedded || n.XEmbeddedResource
	t.hasDefaultInMap = t.hasDefaultInMap || n.HasDefault() && n.InMap()
	for i, rule := range n.XValidations {
		n.Rules = append(n.Rules, &Rule{ValidationRule: rule, Node: n, Index: i})
	}
	t.rules = append(t.rules, n.Rules...)

	if count := len(source.Properties); count > 0 {
		n.Children, n.byName, n.Properties = make([]*Node, count), make(map[string]*Node, count), make(map[string]structuralschema.Structural, count)
		for i, name := range slices.Sorted(maps.Keys(source.Properties)) {
			child := t.growBelow(n, Property, name, source.Properties[name], c)
			n.Children[i], n.byName[name], n.Properties[name] = child, child, child.Structural
			if child.HasDefault() {
				n.withDefault = append(n.withDefault, child)
			}
		}
	}
	if items := itemSchema(&source); items != nil {
		n.Item = t.growBelow(n, Item, "", *items, c)
		n.Items = &n.Item.Structural
	}
	if values := valueSchema(&source); values != nil {
		n.MapValue = t.growBelow(n, MapValue, "", *values, c)
		n.AdditionalProperties = &structuralschema.StructuralOrBool{Structural: &n.MapValue.Structural, Bool: true}
	}
	t.imply(n)
	n.span = [2]int{first, len(t.nodes)}
	return n
}

func (t *Tree) growBelow(parent *Node, step Step, name string, source apiextensionsv1.JSONSchemaProps, c *converter) *Node {
	n := t.grow(&Node{Parent: parent, Step: step, Name: name}, source, c)
	// The API server runs no rule below a node that has no CEL type.
	if n.RunsRules() && (n.Type != "" || n.XIntOrString) {
		parent.WithRules = append(parent.WithRules, n)
	}
	return n
}

// imply adds the fields that every resource has and that rules may read, where the schema does not declare them.
func (t *Tree) imply(n *Node) {
	var names []string
	switch {
	case n.IsResource():
		names = []string{"apiVersion", "kind", "metadata"}
	case n.IsObjectMeta():
		names = []string{"name", "generateName"}
	}
	for _, name := range names {
		if n.byName[name] != nil {
			continue
		}
		implicit := &Node{Structural: anyString, Limits: noLimits, Parent: n, Step: Property, Name: name, Implicit: true, tree: t}
		if name == "metadata" {
			implicit.Structural = anyObject
		}
		t.imply(implicit)
		if n.byName == nil {
			n.byName = map[string]*Node{}
		}
		n.byName[name] = implicit
	}
}

// Usable reports whether the version has a schema, and one that the API server can convert.
func (v *Version) Usable() bool { return v.tree.prepared().usable }

// Rules returns every rule of the version's schema, parents' first.
func (v *Version) Rules() []*Rule { return v.tree.prepared().rules }

// HasEmbedded reports whether the version's schema has an embedded resource.
func (v *Version) HasEmbedded() bool { return v.tree.prepared().hasEmbedded }

// Tree returns the version's schema in the form that versions with equal schemas share.
func (v *Version) Tree() *Tree { return v.tree.prepared() }

// Root returns the schema's topmost node.
func (t *Tree) Root() *Node { return t.prepared().root }

// Rules returns every rule of the schema, parents' first.
func (t *Tree) Rules() []*Rule { return t.prepared().rules }
