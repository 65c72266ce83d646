package suite

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// mostShrinkTries bounds the calls to a webhook for one fault.
const mostShrinkTries = 2000

// shrink returns a copy of an object from which no field or item can be taken while holds stays true of it.
// holds must not change or keep its argument.
func shrink(object map[string]any, holds func(map[string]any) bool) map[string]any {
	s := &shrinker{object: runtime.DeepCopyJSON(object), holds: holds}
	// Taking out one field can free another that a rule had tied to it.
	for before := -1; s.removed > before; {
		before = s.removed
		s.shrinkMap(s.object)
	}
	return s.object
}

type shrinker struct {
	object         map[string]any
	holds          func(map[string]any) bool
	tries, removed int
}

// canStay reports whether the object can stay without what was last taken from it.
func (s *shrinker) canStay() bool {
	s.tries++
	if s.tries > mostShrinkTries || !s.holds(s.object) {
		return false
	}
	s.removed++
	return true
}

// shrinkValue shrinks what a value holds. replace puts another in its place in the object.
func (s *shrinker) shrinkValue(value any, replace func(any)) {
	switch container := value.(type) {
	case map[string]any:
		s.shrinkMap(container)
	case []any:
		s.shrinkList(container, replace)
	}
}

func (s *shrinker) shrinkMap(fields map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		value := fields[key]
		delete(fields, key)
		if !s.canStay() {
			fields[key] = value
			s.shrinkValue(value, func(smaller any) { fields[key] = smaller })
		}
	}
}

func (s *shrinker) shrinkList(items []any, replace func(any)) {
	for i := len(items) - 1; i >= 0 && s.tries < mostShrinkTries; i-- {
		fewer := slices.Delete(slices.Clone(items), i, i+1)
		replace(fewer)
		if s.canStay() {
			items = fewer
			continue
		}
		replace(items)
		s.shrinkValue(items[i], func(smaller any) { items[i] = smaller })
	}
}
