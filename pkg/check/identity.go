package check

import (
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/text"
)

// Identity is equal for two findings of the same fault, wherever it stands in a file, whichever
// version shows it and however it is worded.
type Identity struct {
	Check, CRD string
	Object     Object
	// Path and Cause are JSON lists, or empty.
	Path, Cause string
}

// Identity returns what stays the same about the finding while its fault remains.
func (f *Finding) Identity() Identity {
	id := Identity{Check: f.Check, CRD: f.CRD, Cause: f.Cause}
	if f.Object != nil {
		id.Object = *f.Object
	}
	path := f.Path
	if path.String() != f.Field {
		// A program that makes its own findings may set Field alone.
		path = strings.Split(f.Field, ".")
	}
	if len(path) > 0 {
		id.Path = text.ShowWhole(path)
	}
	return id
}

// SetField sets Field and Path.
func (f *Finding) SetField(path fieldpath.Pointer) {
	f.Field, f.Path = path.String(), path
}

// SetCause sets Cause to a list of JSON values: keywords, names and values from the input, or fixed tags
// such as "missing-key". It must hold no sentence, count or version name, because baselines store it.
func (f *Finding) SetCause(parts ...any) {
	f.Cause = ""
	if len(parts) > 0 {
		f.Cause = text.ShowWhole(parts)
	}
}
