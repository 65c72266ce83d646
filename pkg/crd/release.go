package crd

import "github.com/crdguard/crdguard/internal/core/schema"

// Release is the minor number of a Kubernetes 1.x release.
type Release = schema.Release

// The releases whose behaviour is known.
const (
	OldestRelease = schema.OldestRelease
	NewestRelease = schema.NewestRelease
)

// ParseRelease reads a version such as "1.33" or "v1.34.3". One newer than any known is taken as the newest known.
func ParseRelease(text string) (Release, error) { return schema.ParseRelease(text) }
