package manifest

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// CRDKind is the kind of a CRD.
const CRDKind = "CustomResourceDefinition"

// Document is one Kubernetes object.
type Document struct {
	// Object has the values that an API server would decode from kubectl's request.
	Object map[string]any
	Kind   runtimeschema.GroupVersionKind
	Origin Origin
}

// IsCRD reports whether the document is a CRD of any API version. A misspelt group counts too, since no
// other group has that kind and skipping it would pass a file that cannot be applied.
func (d *Document) IsCRD() bool { return d.Kind.Kind == CRDKind }

// Text returns the string at a path in the object, or "".
func (d *Document) Text(path ...string) string { return textAt(d.Object, path...) }

func textAt(object map[string]any, path ...string) string {
	text, _, _ := unstructured.NestedString(object, path...)
	return text
}
