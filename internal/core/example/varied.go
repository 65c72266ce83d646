package example

import (
	"context"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Varied returns at most count valid objects that have what Full does not: a full status, other values for all
// fields, zero values, and the fields that cannot stand beside the rest. A status is valid for the status subresource.
func Varied(ctx context.Context, v *schema.Version, count int) []map[string]any {
	m := newMaker(ctx, v)
	smallest, err := m.smallest()
	if err != nil {
		return nil
	}
	root := v.Root()
	full, _ := m.filled(root, smallest).(map[string]any)
	if status := root.Property("status"); status != nil {
		full, _ = m.graft(root, full, status).(map[string]any)
	}
	objects := []map[string]any{full, smallest, m.withOtherValues(full, zeroOf)}
	for i := 1; i <= variants; i++ {
		objects = append(objects, m.withOtherValues(full, func(n *schema.Node) any { return m.Variant(n, i) }))
	}
	for _, n := range root.Walk() {
		if len(objects) >= count {
			break
		}
		if n.Step != schema.Property || n.InObjectMeta() || slices.ContainsFunc(objects, func(object map[string]any) bool { return reaches(object, n.Path()) }) {
			continue
		}
		m.work.Renew()
		if object, _ := m.graft(root, smallest, n).(map[string]any); reaches(object, n.Path()) {
			objects = append(objects, object)
		}
	}
	return objects[:min(count, len(objects))]
}

const variants = 3

func zeroOf(n *schema.Node) any {
	return map[string]any{"string": "", "integer": int64(0), "number": int64(0), "boolean": false}[n.Type]
}

// reaches reports whether a value has something at the end of a path, in any item.
func reaches(value any, path []*schema.Node) bool {
	if len(path) == 0 {
		return value != nil
	}
	switch container := value.(type) {
	case []any:
		return slices.ContainsFunc(container, func(item any) bool { return reaches(item, path[1:]) })
	case map[string]any:
		if path[0].Step == schema.Property {
			return reaches(container[path[0].Name], path[1:])
		}
		for _, element := range container {
			if reaches(element, path[1:]) {
				return true
			}
		}
	}
	return false
}

// withOtherValues gives as many scalars of a valid object another value as leave it valid.
func (m *maker) withOtherValues(object map[string]any, other func(*schema.Node) any) map[string]any {
	var edits sample.Plan
	for _, n := range m.Version().Root().Walk() {
		if !isLeaf(n) || n.Type == "object" || n.Step == schema.Root || n.InObjectMeta() || identifiesRoot(n) {
			continue
		}
		if value := other(n); value != nil && n.Allows(value) && isAt(object, sample.Locate(object, n)) {
			edits = append(edits, sample.Edit{Node: n, Op: sample.Set, Value: value})
		}
	}
	return m.withMostOf(object, edits)
}

func isAt(object map[string]any, at fieldpath.Pointer) bool {
	_, found := at.Get(object)
	return found
}

// withMostOf halves the edits until those that keep the object valid are found, which takes few tries if most do.
func (m *maker) withMostOf(object map[string]any, edits sample.Plan) map[string]any {
	m.work.Renew()
	if len(edits) == 0 || m.Exhausted() {
		return object
	}
	if changed := m.Edit(object, edits); m.isValid(m.Version().Root(), changed) {
		return changed
	}
	if len(edits) == 1 {
		return object
	}
	return m.withMostOf(m.withMostOf(object, edits[:len(edits)/2]), edits[len(edits)/2:])
}
