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
	for _, edit := range edits {
		manifest, _ = edit.below(manifest, edit.At).(map[string]any)
	}
	return manifest
}

// below returns a value with the edit made at the end of the steps.
func (e Edit) below(value any, steps fieldpath.Pointer) any {
	if len(steps) == 0 {
		return e.replacement(value)
	}
	if items, isList := value.([]any); isList {
		i, err := strconv.Atoi(steps[0])
		if err != nil || i < 0 || i >= len(items) {
			return value
		}
		items = slices.Clone(items)
		items[i] = e.below(items[i], steps[1:])
		return items
	}
	original, _ := value.(map[string]any)
	child, found := original[steps[0]]
	if e.Op == Remove && !found {
		return value
	}
	entries := make(map[string]any, len(original)+1)
	maps.Copy(entries, original)
	if e.Op == Remove && len(steps) == 1 {
		delete(entries, steps[0])
	} else {
		entries[steps[0]] = e.below(child, steps[1:])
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

// Conflicts reports whether one of two edits would undo the other, or a part of it.
func (e Edit) Conflicts(other Edit) bool {
	if reflect.DeepEqual(e, other) {
		return false
	}
	return e.Op != Append && other.At.Within(e.At) || other.Op != Append && e.At.Within(other.At)
}
