package check

// Source is the place in Go code that the faulty part of a CRD was generated from. Columns count characters, from 1.
type Source struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// ForeignType is set if the fault is in that type of another module. The place is then the author's nearest field.
	ForeignType string `json:"foreignType,omitempty"`

	// Inexact is set if the Go types lack the field, and the place is the nearest above it.
	Inexact bool `json:"-"`
	// Excerpt is the text of the line.
	Excerpt string `json:"-"`
}
