package check

import "github.com/crdguard/crdguard/internal/core/fieldpath"

// Outcome is a kind of outcome that a witness shows.
type Outcome string

const (
	// Refused means that the write fails with an error that contains Claim.Error.
	Refused Outcome = "refused"
	// Missing means that the write succeeds, and the object read back has nothing at Claim.At.
	Missing Outcome = "missing"
	// Stored means that the write succeeds, and the object read back has Claim.Value at Claim.At.
	Stored Outcome = "stored"
)

// Claim states what an API server does with a finding's witness, precisely enough to test.
type Claim struct {
	// Before holds the states that the object is taken through first; the witness is then an update.
	Before []map[string]any
	// Apply is set when the witness must be sent by server-side apply.
	Apply bool
	// ReadAs is the API version to read the object back through, if not the witness's own.
	ReadAs string

	Outcome Outcome
	Error   string
	At      fieldpath.Pointer
	Value   any
}
