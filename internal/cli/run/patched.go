package run

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

var versionsAt = fieldpath.Pointer{"spec", "versions"}

// patchedBase returns a CRD as it is written if patches change its versions, and else nil.
func patchedBase(document *manifest.Document) (map[string]any, error) {
	if !document.Origin.IsDerived() || document.Origin.Unpatched().IsDerived() {
		return nil, nil
	}
	base, err := document.Origin.Unpatched().Reload()
	written, _ := versionsAt.Get(base)
	patched, _ := versionsAt.Get(document.Object)
	if err != nil || jsonvalue.Equal(written, patched) {
		return nil, err
	}
	return base, nil
}

// writtenPlaces returns what tells whether a fix may edit a place of a CRD in its source. What was rendered is in no
// file, what patches change is not in the base, and a fix that was tried on one overlay may harm another.
func writtenPlaces(document *manifest.Document) func(fieldpath.Pointer) bool {
	origin := document.Origin
	if origin.Unpatched().IsDerived() || origin.IsOneOfSeveral() {
		return func(fieldpath.Pointer) bool { return false }
	}
	if !origin.IsDerived() {
		return func(fieldpath.Pointer) bool { return true }
	}
	keepsVersions := sync.OnceValue(func() bool {
		base, err := patchedBase(document)
		return base == nil && err == nil
	})
	return func(at fieldpath.Pointer) bool { return at.Within(versionsAt) && keepsVersions() }
}

// faultsOf returns what check finds in a CRD's base.
func (r *Runner) faultsOf(ctx context.Context) func(base map[string]any) []check.Finding {
	return func(base map[string]any) []check.Finding {
		decoded, findings := r.Engine.Decode(base)
		if decoded == nil {
			return findings
		}
		return append(findings, r.Engine.Review(ctx, engine.Request{Phase: engine.Authoring, New: decoded}).Findings...)
	}
}

// addPatchFindings reports the findings that belong in a patch, and returns the others. Of the findings that several
// overlays have in one place, it keeps one.
func (r *Runner) addPatchFindings(document *manifest.Document, findings []check.Finding) (inBase []check.Finding, _ error) {
	origin := document.Origin
	if len(findings) == 0 || origin.Kustomizations() == nil || !origin.IsDerived() && !origin.IsOneOfSeveral() {
		return findings, nil
	}
	findings, brought, err := r.splitByCause(document, findings)
	if err != nil {
		return nil, err
	}
	if inBase, err = r.addOnce(origin, findings); err != nil {
		return nil, err
	}
	more, err := r.addOnce(origin.InPatches(), brought)
	return append(inBase, more...), err
}

// splitByCause takes out the findings that the base does not have. A patch that lowers a maximum brings a finding
// at the base's default.
func (r *Runner) splitByCause(document *manifest.Document, findings []check.Finding) (others, brought []check.Finding, _ error) {
	isListed := func(f check.Finding) bool { return f.Severity >= r.Engine.MinSeverity }
	if r.reviewBase == nil || !slices.ContainsFunc(findings, isListed) {
		return findings, nil, nil
	}
	base, err := patchedBase(document)
	if base == nil {
		return findings, nil, err
	}
	known := sets.New[check.Identity]()
	for _, f := range r.reviewBase(base) {
		known.Insert(f.Identity())
	}
	for _, f := range findings {
		if known.Has(f.Identity()) {
			others = append(others, f)
		} else {
			brought = append(brought, f)
		}
	}
	return others, brought, nil
}

// addOnce reports the findings whose place is not in the base's file, and returns the others. It drops repeats.
func (r *Runner) addOnce(origin manifest.Origin, findings []check.Finding) (inBase []check.Finding, _ error) {
	if len(findings) == 0 {
		return nil, nil
	}
	type placed struct {
		manifest.Position
		check.Identity
		message string
	}
	pointers := make([]fieldpath.Pointer, len(findings))
	for i := range findings {
		pointers[i] = findings[i].At
	}
	positions, err := origin.Locate(pointers)
	if err != nil {
		return nil, err
	}
	for i, f := range findings {
		if _, repeated := r.placed.LoadOrStore(placed{positions[i], f.Identity(), f.Message}, nil); repeated {
			continue
		}
		if positions[i].File == origin.File() {
			inBase = append(inBase, f)
		} else {
			r.Out.AddAt(positions[i], []check.Finding{f})
		}
	}
	return inBase, nil
}

// loadPredecessors returns the installed or supplied CRDs that one of the input takes the place of, or one nil.
// Where overlays make several of one name, each is paired with the one whose folder's path ends most like its own.
func (c *catalog) loadPredecessors(name string, origin manifest.Origin) (olds []*crd.CRD, _ error) {
	g, err := c.group(groupOf(name))
	if err != nil || g.before[name] == nil {
		return []*crd.CRD{nil}, err
	}
	var paired []*entry
	for _, folder := range origin.Kustomizations() {
		best, mostShared := g.before[name], 0
		for _, e := range g.overlaid[name] {
			for _, oldFolder := range e.origin.Kustomizations() {
				if shared := sharedEnd(folder, oldFolder); shared >= mostShared && e.role == supplied {
					best, mostShared = e, shared
				}
			}
		}
		if !slices.Contains(paired, best) {
			paired = append(paired, best)
		}
	}
	if paired == nil {
		paired = []*entry{g.before[name]}
	}
	for _, e := range paired {
		old, err := e.load()
		if err != nil {
			return nil, err
		}
		olds = append(olds, old)
	}
	return olds, nil
}

// overlayFor returns, of the CRDs that overlays make of known, the one for an object: that of the overlay in whose
// folder the object is, or else the one that is not patched, or else known.
func (c *catalog) overlayFor(object manifest.Origin, known *entry) (*entry, error) {
	if !known.origin.IsOneOfSeveral() {
		return known, nil
	}
	g, err := c.group(known.names.Spec.Group)
	if err != nil {
		return nil, err
	}
	// A folder that cannot be resolved is in no overlay.
	folder, _ := filepath.Abs(filepath.Dir(object.File()))
	folder, _ = filepath.EvalSymlinks(folder)
	holdsObject := func(overlay string) bool {
		relative, err := filepath.Rel(overlay, folder)
		return err == nil && filepath.IsLocal(relative) && object.File() != manifest.Stdin
	}
	best := known
	for _, e := range g.overlaid[known.names.Name] {
		if e.origin.Unpatched().Compare(known.origin.Unpatched()) != 0 || e.role != known.role {
			continue
		}
		if slices.ContainsFunc(e.origin.Kustomizations(), holdsObject) {
			return e, nil
		}
		if !e.origin.IsDerived() {
			best = e
		}
	}
	return best, nil
}

// sharedEnd counts the last steps that two paths have in common.
func sharedEnd(a, b string) (count int) {
	stepsA, stepsB := strings.Split(a, string(filepath.Separator)), strings.Split(b, string(filepath.Separator))
	for count < min(len(stepsA), len(stepsB)) && stepsA[len(stepsA)-1-count] == stepsB[len(stepsB)-1-count] {
		count++
	}
	return count
}

// updateReviewer makes a command's request of the engine for one update. old is nil for a create.
type updateReviewer func(old, next *crd.CRD, neighbours []*definition) engine.Verdict

// reviewUpdate returns a reviewer for the CRD from an origin, which compares it with its predecessors.
func (r *Runner) reviewUpdate(ctx context.Context, origin manifest.Origin, review updateReviewer) reviewer {
	return func(next *crd.CRD, neighbours []*definition) (engine.Verdict, error) {
		olds, err := r.catalog.loadPredecessors(next.Name(), origin)
		if err != nil {
			return engine.Verdict{}, err
		}
		verdict := review(olds[0], next, neighbours)
		for _, old := range olds[1:] {
			for _, f := range review(old, next, neighbours).Findings {
				if !slices.ContainsFunc(verdict.Findings, func(known check.Finding) bool { return known.Identity() == f.Identity() }) {
					verdict.Findings = append(verdict.Findings, f)
				}
			}
		}
		return verdict, ctx.Err()
	}
}

// reviewUpdates is reviewCRD for updates.
func (r *Runner) reviewUpdates(ctx context.Context, review updateReviewer) visitor {
	return func(document *manifest.Document) error {
		return r.reviewCRD(r.reviewUpdate(ctx, document.Origin, review))(document)
	}
}
