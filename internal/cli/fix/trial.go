package fix

import (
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
	if before.borrowsFindings && !before.known().covers(x.outcomes[key].Findings) {
		before.index, before.borrowsFindings = x.Review(before.Manifest).known(), false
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
		if left = before.known().unexpected(after.Findings, f.Identity()); len(left) == 0 {
			return steps, after, nil
		}
		if firstLeft == nil {
			firstLeft = left
		}
		var more []patch.Proposal
		var taken patch.EditSet
		for i := range left {
			proposals := x.propose(after.Reviewed, &left[i])
			// The same fault elsewhere takes the same remedy.
			choice := max(slices.IndexFunc(proposals, func(p patch.Proposal) bool { return p.Description == first.Description }), 0)
			if len(proposals) == 0 {
				return nil, nil, left[i:]
			}
			if !taken.Conflicts(proposals[choice].Edits) {
				more = append(more, proposals[choice])
				taken.Add(proposals[choice].Edits...)
			}
		}
		steps = append(steps, more...)
	}
	return nil, nil, firstLeft
}

// breaksOf returns the errors that crdguard breaking finds in an edit. A refusal that the CRD already had is not the edit's.
func (x *Fixer) breaksOf(before *Reviewed, after *outcome) []check.Finding {
	if !after.isCompared {
		verdict := x.releasing.Review(x.ctx, engine.Request{Phase: engine.Releasing, Old: before.CRD, New: after.CRD, VerdictOnly: true})
		isHarmless := func(f check.Finding) bool { return f.Severity < check.Error && f.Check != engine.CheckCrashed.Name }
		after.breaks, after.isCompared = slices.DeleteFunc(before.known().unexpected(verdict.Findings), isHarmless), true
	}
	return after.breaks
}

func (x *Fixer) isSafe(before *Reviewed, after *outcome) bool {
	return len(x.breaksOf(before, after)) == 0 && x.ctx.Err() == nil
}
