package fix

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// candidate is a finding with what its check proposes.
type candidate struct {
	*check.Finding
	proposals []patch.Proposal
}

// offerTogether tries the best proposals for several findings of one check on one copy, which is nearly as quick as trying one.
// Unless all are then gone and nothing is added, it leaves them to trials of their own.
func (x *Fixer) offerTogether(whole *Reviewed, candidates []candidate) {
	var batch []candidate
	var taken []patch.Edit
	for _, c := range candidates {
		if best := c.proposals[0]; !conflict(taken, best.Edits) && x.canWrite(c.proposals[:1]) {
			batch, taken = append(batch, candidate{c.Finding, []patch.Proposal{best}}), append(taken, best.Edits...)
		}
	}
	if len(batch) < 2 {
		return
	}
	part := x.partFor(whole, batch...)
	if part == whole {
		return
	}
	after := x.tryTogether(part, batch)
	if after == nil {
		return
	}
	breaks, allEdits := x.breaksOf(part, after), editsOfAll(batch)
	isOfNone := func(f check.Finding) bool { return !isAbout(&f, allEdits) }
	if x.ctx.Err() != nil || slices.ContainsFunc(breaks, isOfNone) {
		return
	}
	for _, c := range batch {
		isOwn := func(f check.Finding) bool { return isAbout(&f, editsOf(c.proposals)) }
		if x.canWrite(c.proposals) {
			setFix(c.Finding, c.proposals, !slices.ContainsFunc(breaks, isOwn))
		}
	}
}

// tryTogether takes the proposals of each candidate as the steps of its fix, and adds steps for the versions that
// still have its finding. It returns nil if the trial fails.
func (x *Fixer) tryTogether(part *Reviewed, batch []candidate) *outcome {
	var identities []check.Identity
	for _, c := range batch {
		identities = append(identities, c.Identity())
		// Versions that differ may agree in a part.
		c.proposals[0].Edits = inSharingVersions(schema.Of(part.CRD), c.proposals[0].Edits)
	}
	for range schema.Of(part.CRD).Versions {
		after := x.outcomeOf(part, editsOfAll(batch))
		left := unexpected(part.Findings, after.Findings, identities...)
		if len(left) == 0 {
			return after
		}
		for _, f := range left {
			i, proposals := slices.Index(identities, f.Identity()), x.propose(after.Reviewed, &f)
			if i < 0 || len(proposals) == 0 || conflict(editsOfAll(batch), proposals[0].Edits) {
				return nil
			}
			batch[i].proposals = append(batch[i].proposals, proposals[0])
		}
	}
	return nil
}

func editsOfAll(candidates []candidate) (edits []patch.Edit) {
	for _, c := range candidates {
		edits = append(edits, editsOf(c.proposals)...)
	}
	return edits
}

// isAbout reports whether a finding is at a place that one of the edits changes.
func isAbout(f *check.Finding, edits []patch.Edit) bool {
	return slices.ContainsFunc(edits, func(edit patch.Edit) bool { return f.At.Within(edit.At) })
}
