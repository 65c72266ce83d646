package run

import (
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/mutation"
)

// explain lists the differences between a manifest and the stored object, each with its cause.
func explain(written, stored map[string]any, edits []mutation.Edit, pruned []fieldpath.Pointer) []Change {
	key := func(at fieldpath.Pointer) string { return strings.Join(at, "\x00") }
	unknown := map[string]bool{}
	for _, at := range pruned {
		unknown[key(at)] = true
	}
	var changes []Change
	for _, change := range jsonvalue.Changes(written, stored) {
		reason := "default applied"
		switch edit := slices.IndexFunc(edits, func(e mutation.Edit) bool { return e.At.Within(change.At) }); {
		case edit >= 0:
			reason = edits[edit].Reason
		case unknown[key(change.At)]:
			reason = "unknown field pruned"
		case change.At[0] == "status" && (change.Removed || change.Before != nil):
			reason = "status is written only through its subresource"
		case change.Removed && change.Before == nil:
			reason = "null dropped"
		case change.Removed && slices.Contains(change.At, "metadata"), change.Before != nil && !change.Removed:
			reason = "metadata normalised"
		case change.Removed:
			reason = "not kept in the storage version"
		}
		changes = append(changes, Change{change, reason})
	}
	return changes
}
