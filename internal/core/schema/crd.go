// Package schema holds a CustomResourceDefinition as trees of fields, and the differences between releases.
//
// Decode reads a manifest. A Node prunes and defaults a value with the code of k8s.io/apiextensions-apiserver, and
// finds its Violations with a faster walker of its own, which the tests of package apiserver hold to that code.
// CEL rules are only listed here; package celrule compiles and runs them.
package schema

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// CRD is a decoded definition. It prepares each part on first use and is safe for concurrent use.
type CRD struct {
	// Definition has the API server's defaults applied. It must not be changed.
	Definition *apiextensionsv1.CustomResourceDefinition
	// Release is the Kubernetes release whose behaviour is modelled.
	Release Release
	// Versions is in the order of spec.versions.
	Versions []*Version
	Size     Size
	// DroppedKeys are the keys of the manifest that the API server does not store.
	DroppedKeys []fieldpath.Pointer
}

// Version is one entry of spec.versions.
type Version struct {
	*apiextensionsv1.CustomResourceDefinitionVersion
	CRD *CRD

	index int
	tree  *Tree
}

func newCRD(definition *apiextensionsv1.CustomResourceDefinition, release Release) *CRD {
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(definition)
	c := &CRD{Definition: definition, Release: release}
	trees := map[*apiextensionsv1.JSONSchemaProps]*Tree{}
	for i := range definition.Spec.Versions {
		v := &Version{CustomResourceDefinitionVersion: &definition.Spec.Versions[i], CRD: c, index: i}
		if !release.Has(SelectableFields) {
			v.SelectableFields = nil
		}
		var source *apiextensionsv1.JSONSchemaProps
		if v.Schema != nil {
			source = v.Schema.OpenAPIV3Schema
		}
		if trees[source] == nil {
			trees[source] = &Tree{source: source, release: release, neverPrunes: definition.Spec.PreserveUnknownFields}
		}
		v.tree = trees[source]
		c.Versions = append(c.Versions, v)
	}
	return c
}

// Name returns metadata.name.
func (c *CRD) Name() string { return c.Definition.Name }

// Namespaced reports whether objects of the kind live in a namespace.
func (c *CRD) Namespaced() bool { return c.Definition.Spec.Scope == apiextensionsv1.NamespaceScoped }

// ConvertsByWebhook reports whether a webhook converts between versions. Without one, only apiVersion changes.
func (c *CRD) ConvertsByWebhook() bool {
	return c.Definition.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

// Version returns the version of that name, or nil.
func (c *CRD) Version(name string) *Version {
	return c.first(func(v *Version) bool { return v.Name == name })
}

// Storage returns the version in which objects are stored, or nil if the CRD names none.
func (c *CRD) Storage() *Version {
	return c.first(func(v *Version) bool { return v.Storage })
}

func (c *CRD) first(match func(*Version) bool) *Version {
	if i := slices.IndexFunc(c.Versions, match); i >= 0 {
		return c.Versions[i]
	}
	return nil
}

// Served returns the served versions, the storage version first.
func (c *CRD) Served() []*Version {
	var served []*Version
	for _, v := range c.Versions {
		switch {
		case v.Served && v.Storage:
			served = slices.Insert(served, 0, v)
		case v.Served:
			served = append(served, v)
		}
	}
	return served
}

// APIVersion returns "group/version".
func (v *Version) APIVersion() string { return v.CRD.Definition.Spec.Group + "/" + v.Name }

// Root returns the version's schema. A missing or unusable schema reads as one that allows anything.
func (v *Version) Root() *Node { return v.tree.prepared().root }

// SharesSchema reports whether the two versions of one CRD have the same schema.
func (v *Version) SharesSchema(other *Version) bool { return v.tree == other.tree }

// Structural reports whether the schema is structural, without which Kubernetes gives it no defined behaviour.
func (v *Version) Structural() bool { return v.tree.isStructural() }

// HasStatus reports whether the status subresource is on.
func (v *Version) HasStatus() bool { return v.Subresources != nil && v.Subresources.Status != nil }

// Scale returns the scale subresource, or nil.
func (v *Version) Scale() *apiextensionsv1.CustomResourceSubresourceScale {
	if v.Subresources == nil {
		return nil
	}
	return v.Subresources.Scale
}

// At returns the version's place in the manifest.
func (v *Version) At() fieldpath.Pointer { return fieldpath.Pointer{"spec", "versions"}.Index(v.index) }

// NodeAt returns the place in the manifest of one node of the version's schema.
func (v *Version) NodeAt(n *Node) fieldpath.Pointer {
	at := v.At().Key("schema", "openAPIV3Schema")
	for _, step := range n.Path() {
		switch step.Step {
		case Property:
			at = append(at, "properties", step.Name)
		case Item:
			at = append(at, "items")
		case MapValue:
			at = append(at, "additionalProperties")
		case Root:
		}
	}
	return at
}

// DistinctSchemas returns the first of the versions for each different schema.
func DistinctSchemas(versions []*Version) []*Version {
	var distinct []*Version
	for _, v := range versions {
		if !slices.ContainsFunc(distinct, v.SharesSchema) {
			distinct = append(distinct, v)
		}
	}
	return distinct
}

// ScalePath splits a path of the scale subresource, which has only dots and names.
func ScalePath(path string) fieldpath.Pointer {
	return strings.Split(strings.TrimPrefix(path, "."), ".")
}
