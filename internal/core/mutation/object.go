package mutation

import (
	"maps"
	"strings"
	"unicode"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// maxAnnotationBytes is the API server's limit on the keys and values of an object's annotations.
const maxAnnotationBytes = 256 << 10

// The accessors below read a value of the wrong type as absent: refusing it is the API server's job.

func get(value any, path ...string) any {
	for _, key := range path {
		value = child(value, key)
	}
	return value
}

func asMap(value any) map[string]any {
	m, _ := value.(map[string]any)
	return m
}

func getList(value any, path ...string) []any {
	list, _ := get(value, path...).([]any)
	return list
}

func getString(value any, path ...string) string {
	text, _ := get(value, path...).(string)
	return text
}

func groupKind(object map[string]any) runtimeschema.GroupKind {
	return runtimeschema.FromAPIVersionAndKind(getString(object, "apiVersion"), getString(object, "kind")).GroupKind()
}

// section is one of the two string maps in metadata.
type section string

const (
	labels      section = "labels"
	annotations section = "annotations"
)

func (s section) of(object map[string]any) map[string]any {
	return asMap(get(object, "metadata", string(s)))
}

func (s section) at(key string) fieldpath.Pointer {
	return fieldpath.Pointer{"metadata", string(s), key}
}

// writable says whether the map, and the metadata around it, are maps or absent.
func (s section) writable(object map[string]any) bool {
	return mapOrAbsent(object["metadata"]) && mapOrAbsent(get(object, "metadata", string(s)))
}

func mapOrAbsent(value any) bool { return value == nil || asMap(value) != nil }

// annotationsFit says whether the API server would accept the annotations after these edits to them.
func annotationsFit(object map[string]any, edits []Edit) bool {
	edited := map[string]any{}
	maps.Copy(edited, annotations.of(object))
	for _, edit := range edits {
		if key := edit.At[len(edit.At)-1]; edit.Remove {
			delete(edited, key)
		} else {
			edited[key] = edit.Value
		}
	}
	size := 0
	for key, value := range edited {
		size += len(key) + len(getString(value))
	}
	return size <= maxAnnotationBytes
}

// printable makes users' text one line of at most limit characters, which must be 3 or more.
func printable(text string, limit int) string {
	const ellipsis = "..."
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text))
	if len(runes) > limit {
		return string(runes[:limit-len(ellipsis)]) + ellipsis
	}
	return string(runes)
}
