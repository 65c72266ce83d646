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
	// Selectable fields name properties, and a CRD that never prunes may have no default anywhere.
	keepAll := shell.Spec.PreserveUnknownFields || slices.ContainsFunc(c.Versions, func(v *schema.Version) bool { return len(v.SelectableFields) > 0 })
	for _, v := range schema.DistinctSchemas(c.Versions) {
		if !v.Usable() {
			continue
		}
		root, _ := strip(*v.Schema.OpenAPIV3Schema, v.Root(), keepAll)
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
	plain = hasPlainKeywords(&s, n)
	declared := s.Properties
	s.Properties = nil
	for _, child := range n.Children {
		property, plainChild := strip(declared[child.Name], child, keepAll)
		plain = plain && plainChild
		isListKey := n.Step == schema.Item && slices.Contains(n.Parent.XListMapKeys, child.Name)
		if !plainChild || keepOwn || isListKey {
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

// hasPlainKeywords clears each keyword of a field whose value is known to be accepted, and reports whether none is
// left. So a keyword that Kubernetes adds later is not plain.
func hasPlainKeywords(s *apiextensionsv1.JSONSchemaProps, n *schema.Node) bool {
	rest := *s
	switch {
	case s.Type == "object":
		if n.MapValue != nil && len(s.Properties) == 0 {
			rest.AdditionalProperties = nil
		}
		if s.XMapType != nil && *s.XMapType == "atomic" {
			rest.XMapType = nil
		}
		rest.Properties, rest.Required, rest.MinProperties, rest.MaxProperties = nil, nil, nil, nil
	case s.Type == "array" && n.Item != nil:
		if hasPlainListType(n) {
			rest.XListType, rest.XListMapKeys = nil, nil
		}
		rest.Items, rest.MinItems, rest.MaxItems = nil, nil, nil
	case isScalar(n):
		// A default is held to more formats than an object is.
		if n.HasDefault() && (s.Type != "string" || s.Format == "") && n.Allows(n.Default.Object) {
			rest.Default = nil
		}
		rest.Format, rest.Enum, rest.MinLength, rest.MaxLength, rest.Minimum, rest.Maximum = "", nil, nil, nil, nil, nil
	case s.Type == "" && s.XIntOrString:
		if reflect.DeepEqual(s.AnyOf, integerOrString) {
			rest.AnyOf = nil
		}
		rest.XIntOrString = false
	default:
		return false
	}
	if s.Pattern != "" && pattern.Valid(s.Pattern) {
		rest.Pattern = ""
	}
	rest.Type, rest.Description = "", ""
	return reflect.ValueOf(&rest).Elem().IsZero()
}

var integerOrString = []apiextensionsv1.JSONSchemaProps{{Type: "integer"}, {Type: "string"}}

func isScalar(n *schema.Node) bool {
	return n.Type == "string" || n.Type == "integer" || n.Type == "number" || n.Type == "boolean"
}

// hasPlainListType reports whether a list is atomic, a set of scalars, or has distinct scalar keys that are always there.
// A list whose items are not plain is validated whole, whatever the answer.
func hasPlainListType(list *schema.Node) bool {
	keys := list.XListMapKeys
	switch list.ListType() {
	case "atomic":
		return len(keys) == 0
	case "set":
		return len(keys) == 0 && isScalar(list.Item)
	case "map":
		for i, name := range keys {
			key := list.Item.Property(name)
			if key == nil || !isScalar(key) || !key.AlwaysThere() || slices.Contains(keys[:i], name) {
				return false
			}
		}
		return len(keys) > 0 && list.Item.Type == "object"
	default:
		return false
	}
}
