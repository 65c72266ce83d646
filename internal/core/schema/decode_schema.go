package schema

import (
	"errors"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// schema decodes one schema, a level at a time. Given the whole, the API server's decoder would not report unknown
// keys below items and additionalProperties, and would read each byte once more for every one of those above it.
func (d *decoder) schema(keywords map[string]any) apiextensionsv1.JSONSchemaProps {
	var s apiextensionsv1.JSONSchemaProps
	rest := map[string]any{}
	for key, value := range keywords {
		text, isText := value.(string)
		below, isMapping := value.(map[string]any)
		switch {
		case key == "description" && isText:
			s.Description = text
		case key == "type" && isText:
			s.Type = text
		case key == "format" && isText:
			s.Format = text
		case key == "pattern" && isText:
			s.Pattern = text
		case key == "x-kubernetes-list-type" && isText:
			s.XListType = new(text)
		case key == "x-kubernetes-map-type" && isText:
			s.XMapType = new(text)
		case key == "required" && isListOfText(value):
			s.Required, _, _ = unstructured.NestedStringSlice(keywords, key)
		case key == "properties" && isMapping:
			s.Properties = d.properties(below)
		case key == "items" && isMapping:
			s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: d.element(key, below)}
		case key == "additionalProperties" && isMapping:
			s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: d.element(key, below)}
		default:
			rest[key] = value
		}
	}
	if len(rest) == 0 {
		return s
	}
	// The copy keeps s off the heap for the many schemas that never get here.
	completed := s
	d.strictly(rest, &completed)
	return completed
}

func isListOfText(value any) bool {
	items, isList := value.([]any)
	for _, item := range items {
		if _, isText := item.(string); !isText {
			return false
		}
	}
	return isList && len(items) > 0
}

var errNoSchema = errors.New("a field's schema must be a mapping, such as {type: string}")

func (d *decoder) properties(declared map[string]any) map[string]apiextensionsv1.JSONSchemaProps {
	d.PushKey("properties")
	defer d.Pop()
	properties := make(map[string]apiextensionsv1.JSONSchemaProps, len(declared))
	for name, each := range declared {
		keywords, isMapping := each.(map[string]any)
		d.PushKey(name)
		if !isMapping && each != nil {
			d.fail(nil, errNoSchema)
		}
		properties[name] = d.schema(keywords)
		d.Pop()
	}
	return properties
}

func (d *decoder) element(key string, keywords map[string]any) *apiextensionsv1.JSONSchemaProps {
	wasSilent := d.silent
	d.silent = true
	d.PushKey(key)
	s := d.schema(keywords)
	d.Pop()
	d.silent = wasSilent
	return &s
}
