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
// It gives a fix to those that are gone if nothing was added, and leaves the others to trials of their own.
func (x *Fixer) offerTogether(whole *Reviewed, candidates []candidate) {
	var batch []candidate
	var best []patch.Proposal
	for _, c := range candidates {
		if edits := c.proposals[0].Edits; !conflict(editsOf(best), edits) && (x.CanWrite == nil || x.CanWrite(edits)) {
			batch, best = append(batch, candidate{c.Finding, c.proposals[:1]}), append(best, c.proposals[0])
		}
	}
	if len(batch) < 2 {
		return
	}
	part := x.partFor(whole, batch...)
	if part == whole {
		return
	}
	for i := range best {
		// Versions that differ may agree in a part.
		best[i].Edits = inSharingVersions(schema.Of(part.CRD), best[i].Edits)
	}
	after := x.outcomeOf(part, editsOf(best))
	var identities []check.Identity
	for _, c := range batch {
		identities = append(identities, c.Identity())
	}
	stays := map[check.Identity]bool{}
	for _, left := range unexpected(part.Findings, after.Findings, identities...) {
		if !slices.Contains(identities, left.Identity()) {
			return
		}
		stays[left.Identity()] = true
	}
	breaks := x.breaksOf(part, after)
	isOfNone := func(f check.Finding) bool { return !isAbout(&f, editsOf(best)) }
	if x.ctx.Err() != nil || slices.ContainsFunc(breaks, isOfNone) {
		return
	}
	for i, c := range batch {
		if !stays[identities[i]] {
			isOwn := func(f check.Finding) bool { return isAbout(&f, best[i].Edits) }
			setFix(c.Finding, best[i:i+1], !slices.ContainsFunc(breaks, isOwn))
		}
	}
}

// isAbout reports whether a finding is at a place that one of the edits changes.
func isAbout(f *check.Finding, edits []patch.Edit) bool {
	return slices.ContainsFunc(edits, func(edit patch.Edit) bool { return f.At.Within(edit.At) })
}
