package replay

import (
	"errors"
	"slices"

	"github.com/crdguard/crdguard/internal/core/text"
)

// MissingVersionsError names the versions that objects are written in and that the CRD lacks.
type MissingVersionsError []string

func (e MissingVersionsError) Error() string {
	return "an object is written in a version that the old CRD lacks: " + text.List(e)
}

// WorseFailure returns what to report of two failures to list objects from files.
// Missing versions add up, and yield to any other.
func WorseFailure(earlier, later error) error {
	known, onlyVersions := errors.AsType[MissingVersionsError](earlier)
	more, isVersion := errors.AsType[MissingVersionsError](later)
	switch {
	case earlier == nil || !isVersion:
		return later
	case onlyVersions:
		return MissingVersionsError(slices.Compact(slices.Sorted(slices.Values(slices.Concat(known, more)))))
	default:
		return earlier
	}
}
