package engine

import (
	"context"
	"slices"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// Diff returns what admission says of an update: Refusals, Faults and Update.
func (e *Engine) Diff(ctx context.Context, next, stored *crd.CRD, cluster upgrade.Cluster) []check.Finding {
	return check.Merge(slices.Concat(e.Refusals(next, stored), e.Faults(next, stored), e.Update(ctx, next, stored, cluster)))
}

// Update returns what an update does to clients and to the stored objects. It returns soon after ctx ends.
// Its errors carry a token in their help; if either CRD's AcceptAnnotation holds that, they are warnings.
func (e *Engine) Update(ctx context.Context, next, stored *crd.CRD, cluster upgrade.Cluster) []check.Finding {
	return guarded(next.Name(), "comparing the CRDs", func() []check.Finding {
		update := upgrade.Compare(next, stored)
		findings := e.Apply(update.Findings(ctx, cluster))
		// A user who accepted the change unverified need not accept it again when a retry gets further.
		unverified := tokenFor(e.Apply(update.Findings(ctx, upgrade.Cluster{})))
		return acceptOrOffer(findings, stored, acceptedTokens(stored, next), unverified)
	})
}

// Delete returns what deleting a CRD does to its objects, with a token as Update does. If it has none, that is a note.
func (e *Engine) Delete(ctx context.Context, stored *crd.CRD, cluster upgrade.Cluster) []check.Finding {
	return e.deletion(ctx, stored, cluster, check.Note)
}

// Removed is Delete for a CRD that a new set of manifests lacks, which is worth a warning even if it has no objects.
func (e *Engine) Removed(ctx context.Context, stored *crd.CRD, cluster upgrade.Cluster) []check.Finding {
	return e.deletion(ctx, stored, cluster, check.Warning)
}

func (e *Engine) deletion(ctx context.Context, stored *crd.CRD, cluster upgrade.Cluster, least check.Severity) []check.Finding {
	return guarded(stored.Name(), "counting the objects", func() []check.Finding {
		f := upgrade.Deletion(ctx, stored, cluster)
		f.Severity = max(f.Severity, least)
		return acceptOrOffer(e.Apply([]check.Finding{f}), stored, acceptedTokens(stored))
	})
}
