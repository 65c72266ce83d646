package validation

import (
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// skeleton returns a CRD without its rules and its plain fields.
func skeleton(c *schema.CRD) *apiextensionsv1.CustomResourceDefinition {
	shell := *c.Definition
	shell.Spec.Versions = slices.Clone(shell.Spec.Versions)
	selects := slices.ContainsFunc(c.Versions, func(v *schema.Version) bool { return len(v.SelectableFields) > 0 })
	for _, v := range schema.DistinctSchemas(c.Versions) {
		if !v.Usable() {
			continue
		}
		root, _ := strip(*v.Schema.OpenAPIV3Schema, v.Root(), selects)
		// Different schemas can have the same skeleton, and the API server treats versions that all agree apart.
		root.Description = v.Name
		for i, each := range c.Versions {
			if each.SharesSchema(v) {
				shell.Spec.Versions[i].Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root}
			}
		}
	}
	return &shell
}

// strip returns a schema without its rules and its plain properties, and reports whether
// all of it is plain. With keepAll, something above refers to the properties, and they stay.
func strip(s apiextensionsv1.JSONSchemaProps, n *schema.Node, keepAll bool) (_ apiextensionsv1.JSONSchemaProps, plain bool) {
	s.XValidations = nil
	keepAll = keepAll || n.HasDefault() || n.IsObjectMeta() || len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) > 0 || s.Not != nil
	keepOwn := keepAll || n.IsResource() || s.AdditionalProperties != nil
	plain = hasPlainKeywords(&s)
	declared := s.Properties
	s.Properties = nil
	for _, child := range n.Children {
		property, plainChild := strip(declared[child.Name], child, keepAll)
		if plain = plain && plainChild; !plainChild || keepOwn || n.Step == schema.Item && slices.Contains(n.Parent.XListMapKeys, child.Name) {
			if s.Properties == nil {
				s.Properties = map[string]apiextensionsv1.JSONSchemaProps{}
			}
			s.Properties[child.Name] = property
		}
	}
	if n.Item != nil {
		items, plainItems := strip(*s.Items.Schema, n.Item, keepAll)
		s.Items, plain = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &items}, plain && plainItems
	}
	if n.MapValue != nil {
		values, plainValues := strip(*s.AdditionalProperties.Schema, n.MapValue, keepAll)
		s.AdditionalProperties, plain = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &values}, plain && plainValues
	}
	return s, plain
}

// hasPlainKeywords reports whether a schema has only keywords that the API server takes with any value.
// It names those, so that a keyword which Kubernetes adds later is not plain.
func hasPlainKeywords(s *apiextensionsv1.JSONSchemaProps) bool {
	rest := *s
	switch s.Type {
	case "object":
		if open := s.AdditionalProperties; open != nil && open.Schema != nil && len(s.Properties) == 0 {
			rest.AdditionalProperties = nil
		}
		if s.XMapType != nil && *s.XMapType == "atomic" {
			rest.XMapType = nil
		}
		rest.Properties, rest.Required, rest.MinProperties, rest.MaxProperties = nil, nil, nil, nil
	case "array":
		if s.Items == nil || s.Items.Schema == nil {
			return false
		}
		if s.XListType != nil && *s.XListType == "atomic" {
			rest.XListType = nil
		}
		rest.Items, rest.MinItems, rest.MaxItems = nil, nil, nil
	case "string", "integer", "number", "boolean":
		rest.Format, rest.Enum, rest.MinLength, rest.MaxLength, rest.Minimum, rest.Maximum = "", nil, nil, nil, nil, nil
		if s.Pattern != "" && pattern.Valid(s.Pattern) {
			rest.Pattern = ""
		}
	default:
		return false
	}
	rest.Type, rest.Description = "", ""
	return reflect.ValueOf(&rest).Elem().IsZero()
}
