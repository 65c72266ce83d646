// Package schemadiff lists the changes between two CRDs as data, with what each may do to a valid object.
package schemadiff

import (
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Kind says which part of a CRD a change is to.
type Kind int8

const (
	// Schema is a change of a field, a constraint or a rule.
	Schema Kind = iota
	// Default is a default that is added, changed or removed.
	Default
	// VersionAdded is a version that is new, or newly served.
	VersionAdded
	// VersionUnserved is a version that stays, and is no longer served.
	VersionUnserved
	// VersionRemoved is a version that is gone.
	VersionRemoved
	// StorageMoved is another storage version.
	StorageMoved
	// Conversion is another strategy of conversion, or another webhook.
	Conversion
	// Subresource is a status or scale subresource that is added, changed or removed.
	Subresource
	// Clients is a change that no stored object can notice, such as a short name that is removed.
	Clients
)

// Effect is a set of the things that a change may do to an object that was valid.
type Effect uint8

const (
	// Prunes drops a part of the object.
	Prunes Effect = 1 << iota
	// Invalidates makes the API server refuse a read or a write of the object.
	Invalidates
	// Defaults adds a value to the object, which is no harm by itself.
	Defaults
)

// Change is one difference between two CRDs.
type Change struct {
	// Version, Path, Keyword, Old and New are the change as data. Old and New are JSON values, or nil.
	Version  string
	Path     fieldpath.Pointer
	Keyword  string
	Old, New any
	// From is set where the objects of that version meet the schema of Version because of another change,
	// such as a move of storage.
	From string

	Kind Kind
	// Effects is zero where it is proved that no valid object is affected.
	Effects Effect
	// BreaksClients is set if programs that use the API may stop working, whatever is stored.
	BreaksClients bool

	// Description is a sentence for a finding.
	Description string
	// At is the nearest place in the new manifest.
	At fieldpath.Pointer
	// Rule is the rule of the new CRD that the change is about, or nil.
	Rule *schema.Rule
}
