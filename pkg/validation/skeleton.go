package validation

import (
	"errors"
	"reflect"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"

	"github.com/crdguard/crdguard/pkg/crd"
)

var errUnusableSchema = errors.New("a schema is missing or unusable")

// skeleton converts a CRD for the API server's validation, without its rules and its plain fields.
func skeleton(c *crd.CRD) (*apiextensions.CustomResourceDefinition, error) {
	shell := *c.Definition
	shell.Spec.Versions = slices.Clone(shell.Spec.Versions)
	for i := range shell.Spec.Versions {
		shell.Spec.Versions[i].Schema = nil
	}
	internal, err := toInternal(&shell)
	if err != nil {
		return nil, err
	}
	oneSchema := len(crd.DistinctSchemas(c.Versions)) == 1
	selects := slices.ContainsFunc(c.Versions, func(v *crd.Version) bool { return len(v.SelectableFields) > 0 })
	for i, v := range c.Versions {
		if v.Internal() == nil {
			return nil, errUnusableSchema
		}
		root := *v.Internal()
		strip(&root, v.Root(), selects)
		if v.HasEmbedded() {
			root = *root.DeepCopy() // The validation coerces the metadata in defaults in place.
		}
		schema := &apiextensions.CustomResourceValidation{OpenAPIV3Schema: &root}
		if oneSchema {
			internal.Spec.Validation = schema
			break
		}
		// Different schemas can have the same skeleton, which the internal form does not allow.
		root.Description = v.Name
		internal.Spec.Versions[i].Schema = schema
	}
	return internal, nil
}

// strip takes the rules and the plain properties out of a shallow copy of a schema, and reports whether
// all of it is plain. With keepAll, something above refers to the properties, and they stay.
func strip(s *apiextensions.JSONSchemaProps, n *crd.Node, keepAll bool) (plain bool) {
	s.XValidations = nil
	keepAll = keepAll || n.HasDefault() || n.IsObjectMeta() || len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) > 0 || s.Not != nil
	keepOwn := keepAll || n.IsResource() || s.AdditionalProperties != nil
	plain = hasPlainKeywords(s)
	declared := s.Properties
	if len(declared) > 0 {
		s.Properties = map[string]apiextensions.JSONSchemaProps{}
	}
	var property apiextensions.JSONSchemaProps
	for _, child := range n.Children {
		property = declared[child.Name]
		plainChild := strip(&property, child, keepAll)
		if plain = plain && plainChild; !plainChild || keepOwn || n.Step == crd.Item && slices.Contains(n.Parent.XListMapKeys, child.Name) {
			s.Properties[child.Name] = property
		}
	}
	if n.Item != nil {
		s.Items = &apiextensions.JSONSchemaPropsOrArray{Schema: new(*s.Items.Schema)}
		plain = strip(s.Items.Schema, n.Item, keepAll) && plain
	}
	if n.MapValue != nil {
		s.AdditionalProperties = &apiextensions.JSONSchemaPropsOrBool{Allows: true, Schema: new(*s.AdditionalProperties.Schema)}
		plain = strip(s.AdditionalProperties.Schema, n.MapValue, keepAll) && plain
	}
	return plain
}

// hasPlainKeywords reports whether a schema has only keywords that the API server takes with any value.
// It names those, so that a keyword which Kubernetes adds later is not plain.
func hasPlainKeywords(s *apiextensions.JSONSchemaProps) bool {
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
		if s.Pattern != "" && crd.CompilePattern(s.Pattern) != nil {
			rest.Pattern = ""
		}
	default:
		return false
	}
	rest.Type, rest.Description = "", ""
	return reflect.ValueOf(&rest).Elem().IsZero()
}
