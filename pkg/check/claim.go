package check

import "github.com/crdguard/crdguard/pkg/crd"

// Harm is a kind of outcome that a witness shows.
type Harm string

const (
	// Refused means that the write fails with an error that contains Claim.Error.
	Refused Harm = "refused"
	// Missing means that the write succeeds, and the object read back has nothing at Claim.At.
	Missing Harm = "missing"
	// Stored means that the write succeeds, and the object read back has Claim.Value at Claim.At.
	Stored Harm = "stored"
)

// Claim states what an API server does with a finding's witness, precisely enough to test.
type Claim struct {
	// Before holds the states that the object is taken through first; the witness is then an update.
	Before []map[string]any
	// Apply is set when the witness must be sent by server-side apply.
	Apply bool
	// ReadAs is the API version to read the object back through, if not the witness's own.
	ReadAs string

	Harm  Harm
	Error string
	At    crd.Pointer
	Value any
}
