package schema

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// Release is the minor number of a Kubernetes 1.x release.
type Release uint

// The releases whose behaviour is known.
const (
	OldestRelease Release = 30
	NewestRelease Release = 37
)

// ParseRelease reads a version that a user typed, such as "1.33" or "v1.34.3".
// A release newer than any known is taken as the newest known.
func ParseRelease(text string) (Release, error) {
	parsed, err := version.ParseGeneric(text)
	if err != nil || parsed.Major() != 1 {
		return 0, fmt.Errorf("%q is not a Kubernetes version; write it like %s", text, NewestRelease)
	}
	if Release(parsed.Minor()) < OldestRelease {
		return 0, fmt.Errorf("version %s of Kubernetes is too old; the oldest supported is %s", text, OldestRelease)
	}
	return NearestRelease(parsed.Minor()), nil
}

// NearestRelease returns the known release closest to a cluster's minor version.
func NearestRelease(minor uint) Release {
	return min(max(Release(minor), OldestRelease), NewestRelease)
}

func (r Release) String() string { return fmt.Sprintf("1.%d", uint(r)) }

// Compatibility returns the release before, whose formats and CEL libraries are those that a new CRD may use.
func (r Release) Compatibility() *version.Version { return version.MajorMinor(1, uint(r)-1) }
