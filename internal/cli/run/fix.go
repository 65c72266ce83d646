package run

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/crdguard/crdguard/internal/cli/fix"
	"github.com/crdguard/crdguard/internal/cli/gosource"
	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// FixInput is what Fix reads.
type FixInput struct {
	Files []*manifest.File
	// Unsafe also allows the fixes that are not safe, for the findings that would be listed.
	Unsafe bool
	// Diff, if it is set, gets the edits, and no file is written.
	Diff io.Writer
}

// fixedCRD is a CRD of the input with the findings whose fixes are to be made.
type fixedCRD struct {
	name   string
	origin manifest.Origin
	fixed  []check.Finding
	// markers are the changes to make if inGo is set.
	inGo    bool
	markers []gosource.Change
}

// Fix makes the fixes of the CRDs in the files, there or in their Go types. It reports no finding, so call Check after it.
// A file that cannot be edited is left as it is, and makes the report incomplete.
func (r *Runner) Fix(ctx context.Context, in FixInput) error {
	crds, err := r.findFixes(ctx, in)
	if err != nil {
		return err
	}
	var inGo []fixedCRD
	byFile := map[string][]fixedCRD{}
	var names []string
	for _, c := range crds {
		if c.inGo {
			inGo = append(inGo, c)
			continue
		}
		name := c.origin.File()
		if byFile[name] == nil {
			names = append(names, name)
		}
		byFile[name] = append(byFile[name], c)
	}
	done := map[string]bool{}
	for _, name := range names {
		// The input may have both a file and a link to it.
		target, _ := filepath.EvalSymlinks(name)
		target, _ = filepath.Abs(cmp.Or(target, name))
		if done[target] || ctx.Err() != nil {
			continue
		}
		done[target] = true
		if err := r.fixManifest(byFile[name], in); err != nil {
			r.Out.Incomplete(err)
		}
	}
	if err := r.fixMarkers(inGo, in); err != nil {
		r.Out.Incomplete(err)
	}
	return ctx.Err()
}

// findFixes returns the CRDs that have any, in the order of the input.
func (r *Runner) findFixes(ctx context.Context, in FixInput) ([]fixedCRD, error) {
	choice := fix.Choice{
		Wanted: func(f *check.Finding) bool { return !r.Out.IsAccepted(f) },
		Unsafe: func(f *check.Finding) bool { return in.Unsafe && f.Severity >= r.Engine.MinSeverity },
	}
	var found gathered[fixedCRD]
	visit := func(document *manifest.Document) (err error) {
		if !document.IsCRD() {
			return nil
		}
		c := fixedCRD{name: document.Text("metadata", "name"), origin: document.Origin, inGo: r.isFixedInGo(document)}
		if c.fixed = r.fixerFor(ctx, document).All(document.Object, choice); len(c.fixed) == 0 {
			return nil
		}
		if c.inGo {
			c.markers, err = r.Source.Changes(document.Object, fix.EditsOf(c.fixed))
		}
		found.add(c)
		return err
	}
	err := manifest.Each(ctx, in.Files, func(part manifest.Part) error {
		if !part.MayHold(manifest.CRDKind) {
			return nil
		}
		decoded, err := part.Decode()
		if err != nil {
			return err
		}
		return eachDocument(ctx, decoded.Documents, visit)
	})
	if r.Source != nil && r.Source.Err() != nil {
		return nil, fmt.Errorf("--source: %w", r.Source.Err())
	}
	slices.SortFunc(found.items, func(a, b fixedCRD) int { return a.origin.Compare(b.origin) })
	return found.items, cmp.Or(err, ctx.Err())
}

// isFixedInGo is also true of a generated CRD whose types --source lacks, which then gets no fix.
func (r *Runner) isFixedInGo(document *manifest.Document) bool {
	return r.Source != nil && (r.Source.HasKind(document.Object) || fix.HasGeneratorAnnotation(document))
}

func (r *Runner) fixerFor(ctx context.Context, document *manifest.Document) *fix.Fixer {
	fixer := fix.New(ctx, r.Engine)
	inGo, isWritten := r.isFixedInGo(document), writtenPlaces(document)
	fixer.CanWrite = func(edits []patch.Edit) bool {
		if slices.ContainsFunc(edits, func(edit patch.Edit) bool { return !isWritten(edit.At) }) {
			return false
		}
		if !inGo {
			return true
		}
		_, err := r.Source.Changes(document.Object, edits)
		return err == nil
	}
	return fixer
}

// offerFixes returns what gives the findings that will be listed their fixes.
func (r *Runner) offerFixes(ctx context.Context) func(*manifest.Document, *crd.CRD, []check.Finding) {
	isListed := func(f *check.Finding) bool { return f.Severity >= r.Engine.MinSeverity && !r.Out.IsAccepted(f) }
	return func(document *manifest.Document, c *crd.CRD, findings []check.Finding) {
		r.fixerFor(ctx, document).Offer(&fix.Reviewed{Manifest: document.Object, CRD: c, Findings: findings}, isListed)
	}
}

func (r *Runner) fixManifest(crds []fixedCRD, in FixInput) error {
	var documents []fix.Document
	for _, c := range crds {
		documents = append(documents, fix.Document{Origin: c.origin, Edits: fix.EditsOf(c.fixed)})
	}
	file, err := fix.InManifest(documents)
	if err != nil {
		return err
	}
	if err := in.write(file); err != nil || in.Diff != nil {
		return err
	}
	for _, c := range crds {
		fixed := c.summary(file.Name)
		fixed.Generated = file.IsGenerated()
		r.Out.AddFixed(fixed)
	}
	return nil
}

func (r *Runner) fixMarkers(crds []fixedCRD, in FixInput) error {
	var changes []gosource.Change
	for _, c := range crds {
		changes = append(changes, c.markers...)
	}
	files, err := fix.InGo(changes)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := in.write(file); err != nil {
			return err
		}
	}
	for _, c := range crds {
		var names []string
		for _, change := range c.markers {
			names = append(names, change.File())
		}
		if slices.Sort(names); len(names) > 0 && in.Diff == nil {
			r.Out.AddFixed(c.summary(slices.Compact(names)...))
		}
	}
	return nil
}

func (in FixInput) write(file *fix.File) error {
	if in.Diff == nil {
		return file.Write()
	}
	_, err := io.WriteString(in.Diff, file.Diff())
	return err
}

func (c fixedCRD) summary(files ...string) report.Fixed {
	fixed := report.Fixed{CRD: c.name, Files: files, InGo: c.inGo}
	for _, f := range c.fixed {
		fixed.Findings = append(fixed.Findings, report.FixedFinding{Check: f.Check, Field: f.Field, Fix: f.Fix})
	}
	return fixed
}
