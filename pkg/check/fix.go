package check

import "github.com/crdguard/crdguard/internal/core/patch"

// Fix is an edit of a CRD that, made on a copy, removed a finding and added none.
type Fix struct {
	Description string `json:"description"`
	// Safe is set if the edit breaks no object or client of the CRD as it is.
	Safe bool `json:"safe"`

	// Edits are to be made in the CRD's manifest, in order.
	Edits []patch.Edit `json:"-"`
}
