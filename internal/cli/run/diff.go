package run

import (
	"context"
	"slices"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/serviceproxy"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// DiffInput is what Diff reads.
type DiffInput struct {
	// Old is empty when the run's cluster has the old CRDs.
	Old, New []*manifest.File
	// Objects stand for the stored objects, if it is not nil. They are the files at ObjectPaths.
	Objects     []*manifest.File
	ObjectPaths []string
}

// Diff reviews each CRD in New as an update of its namesake, or as a create if it has none.
// A CRD that only the Old files have is reviewed as a deletion.
func (r *Runner) Diff(ctx context.Context, in DiffInput) error {
	if err := r.supply(ctx, "OLD", in.Old); err != nil {
		return err
	}
	r.catalog.settle()
	cluster, err := r.clusterForDiff(ctx, in)
	if err != nil {
		return err
	}

	review := func(old, next *crd.CRD, neighbours []*definition) engine.Verdict {
		verdict := r.Engine.Review(ctx, engine.Request{Phase: engine.Installing, Old: old, New: next, Neighbours: neighbours, Cluster: cluster})
		if old != nil {
			// The engine leaves out an update's faults below MinSeverity, so a count of the rest would mislead.
			verdict.Findings = slices.DeleteFunc(verdict.Findings, func(f check.Finding) bool { return f.Severity < r.Engine.MinSeverity })
		}
		return verdict
	}
	// With old files, an empty NEW is no silent pass: it deletes every CRD.
	r.AllowEmpty = r.AllowEmpty || in.Old != nil
	if err := r.review(ctx, in.New, r.reviewUpdates(ctx, review), r.skip); err != nil {
		return err
	}
	deletion := func(old *crd.CRD) engine.Verdict {
		return r.Engine.Review(ctx, engine.Request{Phase: engine.Installing, Old: old, Cluster: cluster})
	}
	if err := r.reviewDeletions(deletion); err != nil {
		return err
	}
	return r.reviewWithNeighbours(func(origin manifest.Origin) reviewer { return r.reviewUpdate(ctx, origin, review) }, true)
}

func (r *Runner) clusterForDiff(ctx context.Context, in DiffInput) (cluster upgrade.Cluster, err error) {
	if r.Cluster != nil {
		cluster = r.Cluster.Upgrade()
		if cluster.Converter, err = serviceproxy.New(r.Config); err != nil {
			return cluster, err
		}
	}
	if in.Objects != nil {
		cluster.Objects, err = r.readStoredObjects(ctx, in.ObjectPaths, in.Objects)
	}
	if cluster.Objects != nil {
		r.Out.ShowTried()
	}
	return cluster, err
}

func (r *Runner) reviewDeletions(review func(old *crd.CRD) engine.Verdict) error {
	// A CRD that seems gone may be in the document that could not be read, which is an error already.
	if r.lostInput.Load() {
		return nil
	}
	for _, e := range newGroup(r.catalog.added.items).entries {
		if e.role != supplied {
			continue
		}
		old, err := e.load()
		if err != nil {
			return err
		}
		if old == nil {
			continue
		}
		verdict := review(old)
		r.Out.Reviewed(1, 0)
		r.Out.Tried(verdict.ObjectsTried)
		if err := r.Out.AddIn(e.origin, verdict.Findings); err != nil {
			return err
		}
	}
	return nil
}
