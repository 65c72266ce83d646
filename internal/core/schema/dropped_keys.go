package schema

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// droppedKeys returns the places in a manifest's spec that hold false, zero or an empty value, and that the
// API server therefore leaves out of the CRD that it stores.
func droppedKeys(manifest map[string]any) []fieldpath.Pointer {
	var finder droppedKeyFinder
	finder.PushKey("spec")
	finder.visit(manifest["spec"], specLayout())
	slices.SortFunc(finder.dropped, slices.Compare)
	return finder.dropped
}

// layout says how a Go type of the CRD is written as JSON.
type layout struct {
	// fields is set for a struct, and element for a list or a map.
	fields  map[string]layoutField
	element *layout
}

type layoutField struct {
	*layout
	omitsEmpty bool
}

var specLayout = sync.OnceValue(func() *layout {
	return layoutOf(reflect.TypeFor[apiextensionsv1.CustomResourceDefinitionSpec](), map[reflect.Type]*layout{})
})

// The API server fills these in when they are empty, so the stored CRD has the key.
var defaultedKeys = []string{"singular", "listKind"}

func layoutOf(t reflect.Type, known map[reflect.Type]*layout) *layout {
	switch {
	case known[t] != nil:
		return known[t]
	case t.Kind() == reflect.Pointer:
		return layoutOf(t.Elem(), known)
	case t == reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray](), t == reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrBool]():
		return layoutOf(reflect.TypeFor[apiextensionsv1.JSONSchemaProps](), known)
	}
	l := &layout{}
	known[t] = l
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		l.element = layoutOf(t.Elem(), known)
	}
	if t.Kind() == reflect.Struct {
		l.fields = map[string]layoutField{}
		for field := range t.Fields() {
			key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			omitsEmpty := strings.Contains(options, "omitempty") && field.Type.Kind() != reflect.Pointer && !slices.Contains(defaultedKeys, key)
			l.fields[key] = layoutField{layoutOf(field.Type, known), omitsEmpty}
		}
	}
	return l
}

type droppedKeyFinder struct {
	fieldpath.Trail
	dropped []fieldpath.Pointer
}

func (f *droppedKeyFinder) visit(value any, l *layout) {
	switch container := value.(type) {
	case []any:
		for i := 0; l.element != nil && i < len(container); i++ {
			f.PushIndex(i)
			f.visit(container[i], l.element)
			f.Pop()
		}
	case map[string]any:
		for key, element := range container {
			if text, isText := element.(string); !isText || text == "" {
				f.visitKey(key, element, l)
			}
		}
	}
}

func (f *droppedKeyFinder) visitKey(key string, value any, l *layout) {
	f.PushKey(key)
	switch field := l.fields[key]; {
	case l.element != nil:
		f.visit(value, l.element)
	case field.omitsEmpty && isEmptyJSON(value):
		f.dropped = append(f.dropped, f.Pointer())
	case field.layout != nil:
		f.visit(value, field.layout)
	}
	f.Pop()
}

func isEmptyJSON(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	default:
		return v == false || v == "" || v == int64(0)
	}
}
