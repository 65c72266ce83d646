package validation

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// keysAt returns the keys that the map at a place in a CRD's manifest can have, unless it can have any.
func keysAt(at fieldpath.Pointer) []string {
	t := reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	for _, step := range at {
		if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
			t = t.Elem()
		} else {
			t = fieldTypes(t)[step]
		}
		switch t {
		case nil:
			return nil
		case reflect.TypeFor[*apiextensionsv1.JSONSchemaPropsOrArray](), reflect.TypeFor[*apiextensionsv1.JSONSchemaPropsOrBool]():
			t = reflect.TypeFor[apiextensionsv1.JSONSchemaProps]()
		}
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
	}
	return slices.Sorted(maps.Keys(fieldTypes(t)))
}

// fieldTypes returns the fields of a struct by their keys in JSON.
func fieldTypes(t reflect.Type) map[string]reflect.Type {
	if t.Kind() != reflect.Struct {
		return nil
	}
	types := map[string]reflect.Type{}
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		types[key] = field.Type
	}
	return types
}

// closest returns the known name that a misspelt one was most likely meant to be, or nothing.
func closest(name string, known []string) (best string) {
	least := min(len(name)/3, 3) + 1
	for _, candidate := range known {
		if max(len(name)-len(candidate), len(candidate)-len(name)) >= least {
			continue
		}
		if d := editDistance(strings.ToLower(name), strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best
}

// editDistance counts two swapped neighbours as one edit.
func editDistance(a, b string) int {
	distance := make([][]int, len(a)+1)
	for i := range distance {
		distance[i] = make([]int, len(b)+1)
		for j := range distance[i] {
			if i == 0 || j == 0 {
				distance[i][j] = i + j
				continue
			}
			replacing := distance[i-1][j-1]
			if a[i-1] != b[j-1] {
				replacing++
			}
			distance[i][j] = min(replacing, distance[i-1][j]+1, distance[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				distance[i][j] = min(distance[i][j], distance[i-2][j-2]+1)
			}
		}
	}
	return distance[len(a)][len(b)]
}
