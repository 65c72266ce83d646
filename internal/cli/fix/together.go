package fix

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// candidate is a finding with what its check proposes.
type candidate struct {
	*check.Finding
	proposals []patch.Proposal
}

// mostTriedTogether keeps the part of a trial small, since a witness takes longer in a larger one.
const mostTriedTogether = 64

// offerTogether tries the best proposals for several findings of one check on one copy, which is nearly as quick as trying one.
// Unless all are then gone and nothing is added, it leaves them to trials of their own.
func (x *Fixer) offerTogether(whole *Reviewed, candidates []candidate) {
	var batch []candidate
	var taken patch.EditSet
	for _, c := range candidates {
		if best := c.proposals[0]; !taken.Conflicts(best.Edits) && x.canWrite(c.proposals[:1]) {
			batch = append(batch, candidate{c.Finding, []patch.Proposal{best}})
			taken.Add(best.Edits...)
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
	var allEdits patch.EditSet
	allEdits.Add(editsOfAll(batch)...)
	// atBreaks has the places of the breaks, and those above them.
	atBreaks := sets.New[string]()
	for _, f := range x.breaksOf(part, after) {
		if !allEdits.Changes(f.At) {
			return
		}
		for length := range len(f.At) + 1 {
			atBreaks.Insert(text.ShowWhole(f.At[:length]))
		}
	}
	mayBreak := func(edit patch.Edit) bool { return atBreaks.Has(text.ShowWhole(edit.At)) }
	for _, c := range batch {
		if x.ctx.Err() == nil && x.canWrite(c.proposals) {
			setFix(c.Finding, c.proposals, !slices.ContainsFunc(editsOf(c.proposals), mayBreak))
		}
	}
}

// tryTogether takes the proposals of each candidate as the steps of its fix, and adds steps for the versions that
// still have its finding. It returns nil if the trial fails.
func (x *Fixer) tryTogether(part *Reviewed, batch []candidate) *outcome {
	var identities []check.Identity
	indexOf := map[check.Identity]int{}
	var taken patch.EditSet
	for i, c := range slices.Backward(batch) {
		identities, indexOf[c.Identity()] = append(identities, c.Identity()), i
		// Versions that differ may agree in a part.
		c.proposals[0].Edits = inSharingVersions(schema.Of(part.CRD), c.proposals[0].Edits)
		taken.Add(c.proposals[0].Edits...)
	}
	for range schema.Of(part.CRD).Versions {
		after := x.outcomeOf(part, editsOfAll(batch))
		left := part.known().unexpected(after.Findings, identities...)
		if len(left) == 0 {
			return after
		}
		for _, f := range left {
			i, isOfBatch := indexOf[f.Identity()]
			if !isOfBatch {
				return nil
			}
			proposals := x.propose(after.Reviewed, &f)
			if len(proposals) == 0 || taken.Conflicts(proposals[0].Edits) {
				return nil
			}
			batch[i].proposals = append(batch[i].proposals, proposals[0])
			taken.Add(proposals[0].Edits...)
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
