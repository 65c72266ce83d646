// Package tally counts the stored objects that a finding is about.
package tally

import (
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdguard/crdguard/pkg/check"
)

// FewNames is how many objects a finding names, unless all are asked for.
const FewNames = 5

// Objects counts objects, and keeps the names of the first few.
type Objects struct {
	// AllNames keeps every name.
	AllNames bool
	Count    int

	names []string
}

// Add counts an object.
func (t *Objects) Add(object map[string]any) {
	t.Count++
	if t.AllNames || len(t.names) < FewNames {
		named := unstructured.Unstructured{Object: object}
		t.names = append(t.names, path.Join(named.GetNamespace(), named.GetName()))
	}
}

// Affected returns the tally for a finding, given how many objects were checked.
func (t *Objects) Affected(checked int) *check.Affected {
	return &check.Affected{Count: t.Count, Checked: checked, Examples: append([]string{}, t.names...)}
}

// Stored says "1 stored object" or "3 stored objects".
func Stored(count int) string {
	if count == 1 {
		return "1 stored object"
	}
	return fmt.Sprintf("%d stored objects", count)
}
