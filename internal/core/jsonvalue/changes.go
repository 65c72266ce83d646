// Package jsonvalue compares and measures decoded JSON values.
package jsonvalue

import (
	"reflect"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Change is one value that differs between two states of an object.
type Change struct {
	At fieldpath.Pointer
	// Before and After are the values. Added and Removed tell a missing value from null.
	Before, After  any
	Added, Removed bool
}

// Changes lists the topmost values that were added, removed or replaced, in order of place.
func Changes(before, after any) []Change {
	var d differ
	d.compare(before, after)
	slices.SortFunc(d.changes, func(a, b Change) int { return slices.Compare(a.At, b.At) })
	return d.changes
}

// Equal reports whether two JSON values are the same. 1 and 1.0 are.
func Equal(a, b any) bool {
	d := differ{stopsAtFirst: true}
	d.compare(a, b)
	return len(d.changes) == 0
}

// IsEmpty reports whether a value is null, false, zero, or an empty string, list or map.
func IsEmpty(value any) bool {
	v := reflect.ValueOf(value)
	return value == nil || v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}

type differ struct {
	fieldpath.Trail
	changes      []Change
	stopsAtFirst bool
}

func (d *differ) isDone() bool { return d.stopsAtFirst && len(d.changes) > 0 }

func (d *differ) compare(before, after any) {
	switch old := before.(type) {
	case map[string]any:
		if current, ok := after.(map[string]any); ok {
			d.compareMaps(old, current)
			return
		}
	case []any:
		if current, ok := after.([]any); ok && len(current) == len(old) {
			for i := 0; i < len(old) && !d.isDone(); i++ {
				d.PushIndex(i)
				d.compare(old[i], current[i])
				d.Pop()
			}
			return
		}
	case int64:
		if before == after || any(float64(old)) == after {
			return
		}
	case float64:
		if whole, ok := after.(int64); before == after || ok && float64(whole) == old {
			return
		}
	default:
		if before == after {
			return
		}
	}
	d.changes = append(d.changes, Change{At: d.Pointer(), Before: before, After: after})
}

func (d *differ) compareMaps(before, after map[string]any) {
	shared := 0
	for key, old := range before {
		if d.isDone() {
			return
		}
		d.PushKey(key)
		if current, found := after[key]; found {
			shared++
			d.compare(old, current)
		} else {
			d.changes = append(d.changes, Change{At: d.Pointer(), Before: old, Removed: true})
		}
		d.Pop()
	}
	if shared == len(after) {
		return
	}
	for key, current := range after {
		if _, found := before[key]; !found {
			d.changes = append(d.changes, Change{At: append(d.Pointer(), key), After: current, Added: true})
		}
	}
}
