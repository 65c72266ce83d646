package fix

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Choice says which fixes are to be made.
type Choice struct {
	// Wanted says whether a finding is to be fixed at all.
	Wanted func(*check.Finding) bool
	// Unsafe says whether a finding may get a fix that is not safe.
	Unsafe func(*check.Finding) bool
}

// mostRounds bounds how often fixes are looked for anew, because others were in their way.
const mostRounds = 16

// All returns the findings whose fixes can be made together, in the order in which to make them. It tries them on the whole
// CRD, and goes on until the result has no fix left, so that a second run changes nothing.
func (x *Fixer) All(manifest map[string]any, choice Choice) (fixed []check.Finding) {
	if canWrite := x.CanWrite; canWrite != nil {
		x.CanWrite = func(edits []patch.Edit) bool { return canWrite(append(EditsOf(fixed), edits...)) }
		defer func() { x.CanWrite = canWrite }()
	}
	current := x.Review(manifest)
	refused := map[check.Identity]bool{}
	for range mostRounds {
		x.Offer(current, func(f *check.Finding) bool { return f.Fix == nil && !refused[f.Identity()] && choice.Wanted(f) })
		var batch []check.Finding
		var taken patch.EditSet
		for _, f := range current.Findings {
			isChosen := f.Fix != nil && !refused[f.Identity()] && (f.Fix.Safe || choice.Unsafe(&f))
			if isChosen && !taken.Conflicts(f.Fix.Edits) {
				batch = append(batch, f)
				taken.Add(f.Fix.Edits...)
			}
		}
		if len(batch) == 0 || x.ctx.Err() != nil {
			break
		}
		next, made := x.makeTogether(current, batch, choice, refused)
		if len(made) > 0 {
			// What was in the way of a fix may be gone.
			clear(refused)
		}
		current, fixed = next, append(fixed, made...)
	}
	return fixed
}

// makeTogether makes the fixes of a batch. If together they fail their trial, it halves the batch to find those at fault.
func (x *Fixer) makeTogether(before *Reviewed, batch []check.Finding, choice Choice, refused map[check.Identity]bool) (*Reviewed, []check.Finding) {
	var identities []check.Identity
	for i := range batch {
		identities = append(identities, batch[i].Identity())
	}
	after := &outcome{Reviewed: x.Review(patch.Apply(before.Manifest, EditsOf(batch)...))}
	mayBeUnsafe := slices.ContainsFunc(batch, func(f check.Finding) bool { return choice.Unsafe(&f) })
	left := before.known().unexpected(after.Findings, identities...)
	if slices.ContainsFunc(before.Findings, func(f check.Finding) bool { return f.Check == engine.SearchLimit.Name }) {
		// The search now gets to faults that it had not reached. That no fix adds one was shown on its part.
		left = slices.DeleteFunc(left, func(f check.Finding) bool { return f.Severity < check.Error && !before.known().has(f.Identity()) })
	}
	if len(left) == 0 && (mayBeUnsafe || x.isSafe(before, after)) {
		return after.Reviewed, batch
	}
	if len(batch) == 1 || x.ctx.Err() != nil {
		refused[identities[0]] = true
		return before, nil
	}
	half := len(batch) / 2
	between, first := x.makeTogether(before, batch[:half], choice, refused)
	end, second := x.makeTogether(between, batch[half:], choice, refused)
	return end, slices.Concat(first, second)
}

// EditsOf returns the edits of the fixes of findings.
func EditsOf(fixed []check.Finding) (edits []patch.Edit) {
	for i := range fixed {
		edits = append(edits, fixed[i].Fix.Edits...)
	}
	return edits
}
