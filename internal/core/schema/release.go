package schema

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// Release is the minor number of a Kubernetes 1.x release. Compare one by Has or AtLeast, since it can also hold the
// unusual compatibility version of a server, in the bits above minorBits.
type Release uint

const minorBits = 8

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

// CompatibleWith returns the release of a server with another minimum compatibility version than the release before
// its own, such as one that emulates an earlier release.
func (r Release) CompatibleWith(minor uint) Release {
	minor = uint(NearestRelease(minor+1)) - 1
	if minor == r.minor()-1 {
		return Release(r.minor())
	}
	return Release(r.minor() | minor<<minorBits)
}

// Compatibility returns the release whose formats and CEL libraries a new CRD may use. That is normally the one
// before, so that the cluster can be rolled back.
func (r Release) Compatibility() *version.Version {
	return version.MajorMinor(1, cmp.Or(uint(r>>minorBits), r.minor()-1))
}

// AtLeast reports whether the server's program is of another release or later.
func (r Release) AtLeast(other Release) bool { return r.minor() >= other.minor() }

func (r Release) minor() uint { return uint(r) & (1<<minorBits - 1) }

func (r Release) String() string { return fmt.Sprintf("1.%d", r.minor()) }
