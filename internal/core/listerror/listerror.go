// Package listerror tells why a list of stored objects failed.
package listerror

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Cause is why a list failed.
type Cause int8

const (
	// Interrupted says nothing of the kind or the user: the API server or the way to it failed.
	Interrupted Cause = iota
	// Forbidden means that the user may not list the kind.
	Forbidden
	// NotServed means that the API server does not serve the kind in that version.
	NotServed
	// ConversionFails means that the conversion webhook cannot be reached, or refuses an object.
	ConversionFails
	// VersionGone means that an object is stored in a version that its CRD does not have.
	VersionGone
	// Corrupt means that the API server cannot decrypt or decode what etcd holds.
	Corrupt
)

// The API server gives all of these as a 500, or as a 429 or 503 while its cache waits for the same read.
var causesByPhrase = []struct {
	phrase string
	cause  Cause
}{
	{"from an invalid group/version", VersionGone},
	{"has invalid group/version", VersionGone},
	{"conversion webhook for", ConversionFails},
	{"unable to transform key", Corrupt},
	{"StorageError: corrupt object", Corrupt},
}

// CauseOf returns the cause of a list's error.
func CauseOf(err error) Cause {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !answered:
		return Interrupted
	case apierrors.IsForbidden(err):
		return Forbidden
	case apierrors.IsNotFound(err):
		return NotServed
	case status.ErrStatus.Reason == "StorageReadError":
		return Corrupt
	}
	for _, known := range causesByPhrase {
		if strings.Contains(status.ErrStatus.Message, known.phrase) {
			return known.cause
		}
	}
	return Interrupted
}
