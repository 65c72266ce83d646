package patch

import (
	"reflect"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// EditSet holds edits by their place, so that a question about one takes no longer for thousands of others.
// The zero value is empty.
type EditSet struct {
	here  []Edit
	below map[string]*EditSet
}

// Add adds the edits that the set lacks.
func (s *EditSet) Add(edits ...Edit) {
	for _, edit := range edits {
		place := s
		for _, step := range edit.At {
			if place.below == nil {
				place.below = map[string]*EditSet{}
			}
			if place.below[step] == nil {
				place.below[step] = &EditSet{}
			}
			place = place.below[step]
		}
		if !slices.ContainsFunc(place.here, edit.equals) {
			place.here = append(place.here, edit)
		}
	}
}

// Has reports whether an edit is in the set.
func (s *EditSet) Has(edit Edit) bool {
	atOrAbove, _ := s.around(edit.At)
	return slices.ContainsFunc(atOrAbove, edit.equals)
}

// Changes reports whether an edit of the set is at a place or above it.
func (s *EditSet) Changes(at fieldpath.Pointer) bool {
	atOrAbove, _ := s.around(at)
	return len(atOrAbove) > 0
}

// Conflicts reports whether one of the edits would undo one of the set, or a part of it, or the other way round.
func (s *EditSet) Conflicts(edits []Edit) bool {
	return slices.ContainsFunc(edits, func(edit Edit) bool {
		atOrAbove, anyBelow := s.around(edit.At)
		return anyBelow && edit.Op != Append || slices.ContainsFunc(atOrAbove, edit.conflicts)
	})
}

func (s *EditSet) around(at fieldpath.Pointer) (atOrAbove []Edit, anyBelow bool) {
	place := s
	for _, step := range at {
		atOrAbove = append(atOrAbove, place.here...)
		place = place.below[step]
		if place == nil {
			return atOrAbove, false
		}
	}
	return append(atOrAbove, place.here...), len(place.below) > 0
}

func (e Edit) equals(other Edit) bool { return reflect.DeepEqual(e, other) }

func (e Edit) conflicts(other Edit) bool {
	covers := e.Op != Append && other.At.Within(e.At) || other.Op != Append && e.At.Within(other.At)
	return covers && !e.equals(other)
}
