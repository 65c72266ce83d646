package upgrade

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdguard/crdguard/pkg/check"
)

// tally counts what one change does to the stored objects.
type tally struct {
	byOutcome [outcomes]objectCount
	// field, if set, is more exact than the change's own.
	field string
}

// objectCount counts objects, and keeps the names of the first few.
type objectCount struct {
	count    int
	examples []string
	last     map[string]any
}

const mostExamples = 5

// add counts an object once, however many of its fields are harmed.
func (c *objectCount) add(object map[string]any) {
	if reflect.ValueOf(c.last).Pointer() == reflect.ValueOf(object).Pointer() {
		return
	}
	c.last = object
	if c.count++; len(c.examples) < mostExamples {
		u := unstructured.Unstructured{Object: object}
		name := u.GetName()
		if u.GetNamespace() != "" {
			name = u.GetNamespace() + "/" + name
		}
		c.examples = append(c.examples, name)
	}
}

func (c *objectCount) affected(checked int) *check.Affected {
	return &check.Affected{Count: c.count, Checked: checked, Examples: append([]string{}, c.examples...)}
}

// of says "3 of 10 stored objects".
func (c *objectCount) of(checked int) string {
	return fmt.Sprintf("%d of %s", c.count, objects(checked))
}

func objects(count int) string {
	if count == 1 {
		return "1 stored object"
	}
	return fmt.Sprintf("%d stored objects", count)
}
