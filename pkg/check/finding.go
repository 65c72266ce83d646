package check

import (
	"cmp"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Finding is one fault with one cause. Its strings quote the input, so whatever prints them must escape them.
type Finding struct {
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// Note says what the API server does about the fault.
	Note string `json:"note,omitempty"`
	// Help says what to change.
	Help string `json:"help,omitempty"`
	// Fix is set by crdguard check, for a finding that an edit removes.
	Fix *Fix `json:"fix,omitempty"`

	CRD     string `json:"crd,omitempty"`
	Version string `json:"version,omitempty"`
	// Field is a path in the custom resource, with * for any item or key. SetField sets it and Path.
	Field string `json:"field,omitempty"`

	// Path is Field with each step apart, which tells the key a.b from b below a.
	Path fieldpath.Pointer `json:"-"`

	// At locates the fault in the reviewed manifest: the custom resource if Object is set, else the CRD.
	// It may lead to a key that is absent; the nearest value that exists is then the place.
	At fieldpath.Pointer `json:"-"`
	// File, Line and Column are filled from At by the caller that read the file.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Source is filled by a caller that has the Go types of the CRD.
	Source *Source `json:"source,omitempty"`

	// Object is set when the finding is about one custom resource.
	Object *Object `json:"object,omitempty"`
	// Witness is a whole custom resource that shows the fault when sent to an API server.
	Witness map[string]any `json:"witness,omitempty"`
	// WitnessSteps is set if that takes several writes. It holds them all: a create, then updates, of which Witness is the last.
	WitnessSteps []map[string]any `json:"witnessSteps,omitempty"`
	// Claim says what an API server does with the Witness.
	Claim *Claim `json:"-"`
	// Affected counts the stored objects that an update or deletion harms.
	Affected *Affected `json:"affected,omitempty"`

	// Confined marks an error that leaves the storage version usable, which only warns whoever installs the CRD.
	Confined bool `json:"-"`

	// Acceptable marks harm to stored objects, which is an error until a token accepts it.
	Acceptable bool `json:"-"`
	// AcceptCommand accepts that harm. SetAcceptCommand sets it, and adds it to Help.
	AcceptCommand string `json:"-"`

	// Cause tells apart the faults that one check finds at one field. It is empty, or a JSON list from SetCause.
	Cause string `json:"-"`
}

// Object names a custom resource.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// Affected counts harmed objects. Examples are "namespace/name" or "name".
type Affected struct {
	Count    int      `json:"count"`
	Checked  int      `json:"checked"`
	Examples []string `json:"examples"`
}

// sortFindings orders findings by place, then by subject, the same way on every run.
func sortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.CRD, b.CRD), cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Field, b.Field),
			cmp.Compare(a.Check, b.Check), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Message, b.Message),
		)
	})
}

// outranks reports whether f is more severe than other, or as severe and not confined where other is.
func (f *Finding) outranks(other *Finding) bool {
	if f.Severity != other.Severity {
		return f.Severity > other.Severity
	}
	return other.Confined && !f.Confined
}

// Merge keeps one finding for each cause, the first of the most severe, and sorts them.
func Merge(findings []Finding) []Finding {
	if len(findings) < 2 {
		return findings
	}
	var merged []Finding
	seen := make(map[Identity]int, len(findings))
	for i := range findings {
		f := &findings[i]
		id := f.Identity()
		first, found := seen[id]
		if !found {
			seen[id] = len(merged)
			merged = append(merged, *f)
		} else if f.outranks(&merged[first]) {
			merged[first] = *f
		}
	}
	sortFindings(merged)
	return merged
}
