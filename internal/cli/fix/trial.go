package fix

import (
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Review returns the findings of a manifest for its author.
func (x *Fixer) Review(manifest map[string]any) *Reviewed {
	c, findings := x.authoring.Decode(manifest)
	if c != nil {
		findings = append(findings, x.authoring.Review(x.ctx, engine.Request{Phase: engine.Authoring, New: c}).Findings...)
	}
	return &Reviewed{Manifest: manifest, CRD: c, Findings: findings}
}

type outcomeKey struct {
	before *Reviewed
	edits  string
}

// outcome is a CRD after some edits.
type outcome struct {
	*Reviewed
	// breaks are known once isCompared is set.
	breaks     []check.Finding
	isCompared bool
}

func (x *Fixer) outcomeOf(before *Reviewed, edits []patch.Edit) *outcome {
	key := outcomeKey{before, text.ShowWhole(edits)}
	if x.outcomes[key] == nil {
		x.outcomes[key] = &outcome{Reviewed: x.Review(patch.Apply(before.Manifest, edits...))}
	}
	if before.borrowsFindings && !areAmong(x.outcomes[key].Findings, before.Findings) {
		before.Findings, before.borrowsFindings = x.Review(before.Manifest).Findings, false
	}
	return x.outcomes[key]
}

// try makes a proposal's edits on a copy. While the finding is left, as in another version, or others are added, it goes on
// with the proposals for those. It returns all the steps that it took, and the findings in the way if they were not enough.
func (x *Fixer) try(before *Reviewed, f *check.Finding, first patch.Proposal) (steps []patch.Proposal, after *outcome, left []check.Finding) {
	steps = []patch.Proposal{first}
	// One round for each version, and a few for faults that others had hidden.
	mostRounds := len(before.CRD.Definition().Spec.Versions) + 2
	var firstLeft []check.Finding
	for range mostRounds {
		after = x.outcomeOf(before, editsOf(steps))
		if left = unexpected(before.Findings, after.Findings, f.Identity()); len(left) == 0 {
			return steps, after, nil
		}
		if firstLeft == nil {
			firstLeft = left
		}
		var more []patch.Proposal
		for i := range left {
			proposals := x.propose(after.Reviewed, &left[i])
			// The same fault elsewhere takes the same remedy.
			choice := max(slices.IndexFunc(proposals, func(p patch.Proposal) bool { return p.Description == first.Description }), 0)
			if len(proposals) == 0 {
				return nil, nil, left[i:]
			}
			if !conflict(editsOf(more), proposals[choice].Edits) {
				more = append(more, proposals[choice])
			}
		}
		steps = append(steps, more...)
	}
	return nil, nil, firstLeft
}

// areAmong reports whether each of some findings is one of the others, and no more severe.
func areAmong(some, others []check.Finding) bool {
	for _, f := range some {
		id := f.Identity()
		isIt := func(other check.Finding) bool {
			return other.Field == f.Field && other.Severity >= f.Severity && other.Identity() == id
		}
		if !slices.ContainsFunc(others, isIt) {
			return false
		}
	}
	return true
}

func conflict(made, next []patch.Edit) bool {
	return slices.ContainsFunc(next, func(edit patch.Edit) bool { return slices.ContainsFunc(made, edit.Conflicts) })
}

// unexpected returns the findings after an edit that it should have removed, has added, or has made more severe.
func unexpected(before, after []check.Finding, fixed ...check.Identity) (left []check.Finding) {
	remaining := map[check.Identity]check.Severity{}
	for i := range before {
		if id := before[i].Identity(); !slices.Contains(fixed, id) {
			remaining[id] = max(remaining[id], before[i].Severity)
		}
	}
	var unknown []check.Finding
	gone := maps.Clone(remaining)
	for _, f := range after {
		severity, known := remaining[f.Identity()]
		delete(gone, f.Identity())
		if !known {
			unknown = append(unknown, f)
		} else if f.Severity > severity {
			left = append(left, f)
		}
	}
	// A rule's text is a part of the cause of its findings, so one that outlives an edit of the rule has a new identity.
	renamed := map[check.Identity][]check.Severity{}
	for id, severity := range gone {
		id.Cause = ""
		renamed[id] = append(renamed[id], severity)
	}
	for _, f := range unknown {
		id := f.Identity()
		id.Cause = ""
		slices.Sort(renamed[id])
		if i := slices.IndexFunc(renamed[id], func(severity check.Severity) bool { return severity >= f.Severity }); i >= 0 {
			renamed[id] = slices.Delete(renamed[id], i, i+1)
		} else {
			left = append(left, f)
		}
	}
	return left
}

// breaksOf returns the errors that crdguard breaking finds in an edit. A refusal that the CRD already had is not the edit's.
func (x *Fixer) breaksOf(before *Reviewed, after *outcome) []check.Finding {
	if !after.isCompared {
		verdict := x.releasing.Review(x.ctx, engine.Request{Phase: engine.Releasing, Old: before.CRD, New: after.CRD, VerdictOnly: true})
		isHarmless := func(f check.Finding) bool { return f.Severity < check.Error && f.Check != engine.CheckCrashed.Name }
		after.breaks, after.isCompared = slices.DeleteFunc(unexpected(before.Findings, verdict.Findings), isHarmless), true
	}
	return after.breaks
}

func (x *Fixer) isSafe(before *Reviewed, after *outcome) bool {
	return len(x.breaksOf(before, after)) == 0 && x.ctx.Err() == nil
}
