package schema

import (
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// IsObjectMetaField reports whether a resource's metadata keeps a key.
func IsObjectMetaField(name string) bool {
	for field := range reflect.TypeFor[metav1.ObjectMeta]().Fields() {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag == name {
			return true
		}
	}
	return false
}
