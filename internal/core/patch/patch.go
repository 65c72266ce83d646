// Package patch describes edits of a CRD's manifest, and the kubebuilder markers that stand for them.
package patch

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Op is what an edit does.
type Op int8

const (
	// Set gives a key a value, and adds the maps above it that are missing.
	Set Op = iota
	// Remove takes a key out of its map.
	Remove
	// Append adds an item to a list that lacks it, and adds the list if that is missing.
	Append
)

// Edit is one change of a manifest. Making it twice is the same as making it once.
type Edit struct {
	Op    Op
	At    fieldpath.Pointer
	Value any
}

// Proposal is a remedy for a finding that has not been tried yet.
type Proposal struct {
	// Description is in the imperative, and spells out the edits.
	Description string
	Edits       []Edit
	// Hint follows the description in the finding's help. It names the markers, or what the edits achieve.
	Hint string
	// Otherwise is what to advise if the proposal fails its trial.
	Otherwise string
}

// Apply returns a manifest with the edits made. It shares with the original, which it leaves as it is, all that they do not touch.
func Apply(manifest map[string]any, edits ...Edit) map[string]any {
	var copies copied
	for _, edit := range edits {
		manifest, _ = edit.below(manifest, edit.At, &copies).(map[string]any)
	}
	return manifest
}

// copied says which maps and lists Apply has copied already, and so may change in place.
type copied struct {
	isCopy bool
	below  map[string]*copied
}

func (c *copied) at(step string) *copied {
	if c.below == nil {
		c.below = map[string]*copied{}
	}
	if c.below[step] == nil {
		c.below[step] = &copied{}
	}
	return c.below[step]
}

// below returns a value with the edit made at the end of the steps.
func (e Edit) below(value any, steps fieldpath.Pointer, copies *copied) any {
	if len(steps) == 0 {
		*copies = copied{}
		return e.replacement(value)
	}
	if items, isList := value.([]any); isList {
		i, err := strconv.Atoi(steps[0])
		if err != nil || i < 0 || i >= len(items) {
			return value
		}
		if !copies.isCopy {
			items, copies.isCopy = slices.Clone(items), true
		}
		items[i] = e.below(items[i], steps[1:], copies.at(strconv.Itoa(i)))
		return items
	}
	entries, _ := value.(map[string]any)
	child, found := entries[steps[0]]
	if e.Op == Remove && !found {
		return value
	}
	if !copies.isCopy {
		original := entries
		entries, copies.isCopy = make(map[string]any, len(original)+1), true
		maps.Copy(entries, original)
	}
	if e.Op == Remove && len(steps) == 1 {
		delete(entries, steps[0])
		delete(copies.below, steps[0])
	} else {
		entries[steps[0]] = e.below(child, steps[1:], copies.at(steps[0]))
	}
	return entries
}

func (e Edit) replacement(old any) any {
	if e.Op != Append {
		return e.Value
	}
	items, _ := old.([]any)
	if slices.ContainsFunc(items, func(item any) bool { return reflect.DeepEqual(item, e.Value) }) {
		return items
	}
	return append(slices.Clip(items), e.Value)
}
