package schema

import (
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// converter puts one node at a time through the API server's conversions. Given a whole schema they would
// make a further copy of all of it, which is a tenth of the work of validating a few objects.
type converter struct {
	own      apiextensionsv1.JSONSchemaProps
	internal apiextensions.JSONSchemaProps
	failed   bool
}

// structural converts a node without the nodes below it.
func (c *converter) structural(source *apiextensionsv1.JSONSchemaProps) structuralschema.Structural {
	c.own, c.internal = *source, apiextensions.JSONSchemaProps{}
	c.own.Properties = nil
	if itemSchema(source) != nil {
		c.own.Items = nil
	}
	if valueSchema(source) != nil {
		c.own.AdditionalProperties = nil
	}
	if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&c.own, &c.internal, nil) == nil {
		if converted, err := structuralschema.NewStructural(&c.internal); err == nil {
			return *converted
		}
	}
	c.failed = true
	return structuralschema.Structural{}
}

func itemSchema(s *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
	if s.Items == nil {
		return nil
	}
	return s.Items.Schema
}

func valueSchema(s *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
	if s.AdditionalProperties == nil {
		return nil
	}
	return s.AdditionalProperties.Schema
}

// Internal returns a new copy of the version's schema in the API server's internal form, or nil if it is not Usable.
func (v *Version) Internal() *apiextensions.JSONSchemaProps { return v.tree.Internal() }

// Internal returns a new copy of the schema in the API server's internal form, or nil if it cannot be converted.
func (t *Tree) Internal() *apiextensions.JSONSchemaProps {
	internal := &apiextensions.JSONSchemaProps{}
	if !t.prepared().usable || apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(t.source, internal, nil) != nil {
		return nil
	}
	return internal
}
