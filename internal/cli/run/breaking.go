package run

import (
	"context"
	"strings"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/core/apichanges"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

// BreakingInput is what Breaking reads.
type BreakingInput struct {
	Old, New []*manifest.File
	// Notes asks for release notes.
	Notes bool
}

// Breaking reviews each CRD in New against its namesake in Old, for anyone's objects and clients.
func (r *Runner) Breaking(ctx context.Context, in BreakingInput) ([]report.Note, error) {
	if err := r.supply(ctx, "--against", in.Old); err != nil {
		return nil, err
	}
	r.catalog.settle()
	var notes gathered[report.Note]
	review := func(old, next *crd.CRD) engine.Verdict {
		verdict := r.Engine.Review(ctx, engine.Request{Phase: engine.Releasing, Old: old, New: next})
		if in.Notes {
			for _, note := range r.notesOf(schema.Of(old), schema.Of(next), verdict.Findings) {
				notes.add(note)
			}
		}
		return verdict
	}
	update := func(old, next *crd.CRD, _ []*definition) engine.Verdict { return review(old, next) }
	r.AllowEmpty = true // An empty input is no silent pass: it removes every CRD.
	if err := r.review(ctx, in.New, r.reviewUpdates(ctx, update), r.skip); err != nil {
		return nil, err
	}
	err := r.reviewDeletions(func(old *crd.CRD) engine.Verdict { return review(old, nil) })
	return notes.items, err
}

// IsAPIChange reports whether the release notes stand for a finding.
func IsAPIChange(f *check.Finding) bool {
	return strings.HasPrefix(f.Check, "break") || f.Check == "guarantee-lost"
}

// notesOf includes the breaks that the baseline accepts, since users still have to hear of them.
func (r *Runner) notesOf(old, next *schema.CRD, findings []check.Finding) (notes []report.Note) {
	c := next
	if c == nil {
		c = old
	}
	for i := range findings {
		f := &findings[i]
		if !IsAPIChange(f) {
			continue
		}
		note := newNote(report.Breaking, c, f.Version, f.Path, f.Message)
		if f.Check == "guarantee-lost" {
			note.Section = report.Changed
		}
		note.Reason = r.Out.Baseline().ReasonFor(f)
		notes = append(notes, note)
	}
	if next == nil {
		return notes
	}
	sections := map[apichanges.Kind]report.Section{apichanges.Added: report.Added, apichanges.Deprecated: report.Deprecated}
	for _, change := range apichanges.Between(old, next) {
		if section, listed := sections[change.Kind]; listed {
			notes = append(notes, newNote(section, next, change.Version, change.Path, change.Description))
		}
	}
	return notes
}

func newNote(section report.Section, c *schema.CRD, version string, path fieldpath.Pointer, sentence string) report.Note {
	note := report.Note{Section: section, Kind: c.Definition.Spec.Names.Kind, Path: path, Sentence: sentence}
	if v := c.Version(version); v != nil && len(path) > 0 {
		// A field that has such a type, and is new or gone as a whole, is the author's own change.
		parent, _ := v.Root().Follow(path[:len(path)-1])
		if holder, name := apichanges.EmbeddedType(parent); holder != nil {
			note.EmbeddedType, note.EmbeddedAt = name, holder.Steps()
		}
	}
	return note
}
