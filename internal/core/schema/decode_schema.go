package schema

import (
	"encoding/json"
	"errors"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// schema decodes one schema. It copies the common, well-typed keywords itself and leaves every other to
// the API server's decoder, which thereby gives each verdict.
func (d *decoder) schema(keywords map[string]any) (s apiextensionsv1.JSONSchemaProps) {
	var rest map[string]any
	for key, value := range keywords {
		if !d.keyword(&s, key, value) {
			if rest == nil {
				rest = map[string]any{}
			}
			rest[key] = value
		}
	}
	if rest == nil {
		return s
	}
	// The copy keeps s off the heap for the many schemas that never get here.
	completed := s
	d.strictly(rest, &completed)
	return completed
}

func (d *decoder) keyword(s *apiextensionsv1.JSONSchemaProps, key string, value any) (done bool) {
	switch key {
	case "description":
		s.Description, done = value.(string)
	case "type":
		s.Type, done = value.(string)
	case "format":
		s.Format, done = value.(string)
	case "pattern":
		s.Pattern, done = value.(string)
	case "required":
		s.Required, done = stringList(value)
	case "minLength":
		s.MinLength, done = pointerTo[int64](value)
	case "maxLength":
		s.MaxLength, done = pointerTo[int64](value)
	case "minItems":
		s.MinItems, done = pointerTo[int64](value)
	case "maxItems":
		s.MaxItems, done = pointerTo[int64](value)
	case "x-kubernetes-list-type":
		s.XListType, done = pointerTo[string](value)
	case "x-kubernetes-map-type":
		s.XMapType, done = pointerTo[string](value)
	case "default":
		if raw, err := json.Marshal(value); err == nil && value != nil {
			s.Default, done = &apiextensionsv1.JSON{Raw: raw}, true
		}
	case "properties":
		s.Properties, done = d.properties(value)
	case "items":
		if below := d.element(key, value); below != nil {
			s.Items, done = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: below}, true
		}
	case "additionalProperties":
		if below := d.element(key, value); below != nil {
			s.AdditionalProperties, done = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: below}, true
		}
	}
	return done
}

var errNoSchema = errors.New("a field's schema must be a mapping, such as {type: string}")

func (d *decoder) properties(value any) (map[string]apiextensionsv1.JSONSchemaProps, bool) {
	declared, ok := value.(map[string]any)
	if !ok {
		return nil, false
	}
	d.PushKey("properties")
	defer d.Pop()
	properties := make(map[string]apiextensionsv1.JSONSchemaProps, len(declared))
	for name, each := range declared {
		keywords, ok := each.(map[string]any)
		d.PushKey(name)
		if !ok && each != nil {
			d.fail(nil, errNoSchema)
		}
		properties[name] = d.schema(keywords)
		d.Pop()
	}
	return properties, true
}

func (d *decoder) element(key string, value any) *apiextensionsv1.JSONSchemaProps {
	keywords, ok := value.(map[string]any)
	if !ok {
		return nil
	}
	wasSilent := d.silent
	d.silent = true
	d.PushKey(key)
	s := d.schema(keywords)
	d.Pop()
	d.silent = wasSilent
	return &s
}

func pointerTo[T any](value any) (*T, bool) {
	if typed, ok := value.(T); ok {
		return &typed, true
	}
	return nil, false
}

func stringList(value any) ([]string, bool) {
	items, ok := value.([]any)
	list := make([]string, len(items))
	for i := 0; ok && i < len(items); i++ {
		list[i], ok = items[i].(string)
	}
	return list, ok
}
