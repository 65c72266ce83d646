package suite

import (
	"fmt"
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/text"
)

// assignedMetadata is what the runner or a server chooses, and a case cannot know.
var assignedMetadata = []string{
	"name", "generateName", "namespace", "uid", "resourceVersion", "generation", "selfLink", "managedFields",
	"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
}

// withoutAssigned returns an object that shares its values, less the assigned metadata.
func withoutAssigned(object map[string]any) map[string]any {
	object = maps.Clone(object)
	original, _ := object["metadata"].(map[string]any)
	metadata := map[string]any{}
	for key, value := range original {
		if !slices.Contains(assignedMetadata, key) {
			metadata[key] = value
		}
	}
	object["metadata"] = metadata
	return object
}

// diff returns a line for each value that only one of the objects has: "- path: value" for the expected object's,
// and "+ path: value" for the stored one's.
func diff(expected, stored map[string]any) []string {
	const mostLines = 50
	lines := diffAt(nil, expected, stored)
	if more := len(lines) - mostLines; more > 0 {
		return append(lines[:mostLines], fmt.Sprintf("and %d more", more))
	}
	return lines
}

func diffAt(base fieldpath.Pointer, expected, stored any) []string {
	var lines []string
	add := func(sign string, at fieldpath.Pointer, value any) {
		lines = append(lines, fmt.Sprintf("%s %s: %s", sign, at, text.ShowWhole(value)))
	}
	for _, change := range jsonvalue.Changes(expected, stored) {
		at := base.Key(change.At...)
		before, wasList := change.Before.([]any)
		after, isList := change.After.([]any)
		if !wasList || !isList {
			if !change.Added {
				add("-", at, change.Before)
			}
			if !change.Removed {
				add("+", at, change.After)
			}
			continue
		}
		// Lists of different lengths come as one change.
		shared := min(len(before), len(after))
		lines = append(lines, diffAt(at, before[:shared], after[:shared])...)
		for i := shared; i < len(before); i++ {
			add("-", at.Index(i), before[i])
		}
		for i := shared; i < len(after); i++ {
			add("+", at.Index(i), after[i])
		}
	}
	return lines
}
