// Package mutation computes crdguard's changes to objects: references to a
// namespace, keys inherited from a Namespace, and the change-cause of a workload.
//
// Every function is pure. It reads objects as decoded from JSON, of any shape,
// and returns the edits to make; called again on the edited object, it returns none.
package mutation

import (
	"strconv"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Result is what a mutation does to one object.
type Result struct {
	Edits []Edit
	// Warnings are for whoever sent the object. Each is one printable line.
	Warnings []string
}

// Edit sets or removes one string in a map.
type Edit struct {
	At     fieldpath.Pointer
	Value  string
	Remove bool
	// Reason says why, in a few words that quote no input.
	Reason string
}

// Operation is one step of a JSON Patch: an "add" of Value, or a "remove".
type Operation struct {
	Op    string
	At    fieldpath.Pointer
	Value any
}

// Apply makes the edits in the object for which they were computed, and returns
// the steps that took, those that add missing parents included.
func (r Result) Apply(object map[string]any) []Operation {
	var steps []Operation
	for _, edit := range r.Edits {
		last := len(edit.At) - 1
		var parent any = object
		for i, key := range edit.At[:last] {
			if child(parent, key) == nil {
				asMap(parent)[key] = map[string]any{}
				steps = append(steps, Operation{Op: "add", At: edit.At[:i+1], Value: map[string]any{}})
			}
			parent = child(parent, key)
		}
		if edit.Remove {
			delete(asMap(parent), edit.At[last])
			steps = append(steps, Operation{Op: "remove", At: edit.At})
		} else {
			asMap(parent)[edit.At[last]] = edit.Value
			steps = append(steps, Operation{Op: "add", At: edit.At, Value: edit.Value})
		}
	}
	return steps
}

func (r *Result) add(other Result) {
	r.Edits = append(r.Edits, other.Edits...)
	r.Warnings = append(r.Warnings, other.Warnings...)
}

func (r *Result) warn(warning string) { r.Warnings = append(r.Warnings, warning) }

// child returns a map's value or a list's item, or nil if there is none.
func child(parent any, key string) any {
	list, isList := parent.([]any)
	if !isList {
		return asMap(parent)[key]
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(list) {
		return list[i]
	}
	return nil
}
