package run

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// DiffInput is what Diff reads.
type DiffInput struct {
	// Old is empty when the run's cluster has the old CRDs.
	Old, New []*manifest.File
	// Objects stand for the stored objects, if it is not nil.
	Objects []*manifest.File
}

// Diff judges each CRD in New as an update of its namesake, or as a create if it has none.
// A CRD that only the Old files have is judged as a deletion.
func (r *Runner) Diff(ctx context.Context, in DiffInput) error {
	env, err := r.environment(ctx, in.Objects)
	if err != nil {
		return err
	}
	if err := r.supply(ctx, "OLD", in.Old); err != nil {
		return err
	}
	r.catalog.settle()

	// oldNames has the names that each updated CRD had.
	var oldNames sync.Map
	diffCRD := func(document *manifest.Document) error {
		return r.judgeCRD(document, func(next *crd.CRD) ([]check.Finding, error) {
			old, err := r.catalog.named(next.Name())
			if err != nil {
				return nil, err
			}
			var stored *crd.CRD
			if old != nil {
				oldNames.Store(next.Name(), old.names.Spec.Names)
				if stored, err = old.load(); err != nil {
					return nil, err
				}
			}
			if stored == nil {
				return r.Engine.Diff(ctx, next, nil, env), nil
			}
			// The engine leaves out an update's faults below MinSeverity, so a count of the rest would mislead.
			tooMild := func(f check.Finding) bool { return f.Severity < r.Engine.MinSeverity }
			return slices.DeleteFunc(r.Engine.Diff(ctx, next, stored, env), tooMild), nil
		})
	}
	// With old files, an empty NEW is no silent pass: it deletes every CRD.
	r.AllowEmpty = r.AllowEmpty || in.Old != nil
	if err := r.judge(ctx, in.New, diffCRD, r.skip); err != nil {
		return err
	}
	if err := r.reportGone(ctx, env); err != nil {
		return err
	}
	return r.reportConflicts(func(e *entry) bool {
		names, _ := oldNames.Load(e.names.Name)
		return reflect.DeepEqual(names, e.names.Spec.Names)
	})
}

func (r *Runner) environment(ctx context.Context, files []*manifest.File) (env upgrade.Cluster, _ error) {
	if r.Cluster != nil {
		env = r.Cluster.Upgrade()
	}
	if files == nil {
		return env, nil
	}
	documents, err := r.readAll(ctx, files)
	objects := make([]map[string]any, len(documents))
	for i, document := range documents {
		objects[i] = document.Object
	}
	env.Objects = upgrade.Supplied(objects)
	return env, err
}

// readAll returns the documents in supplied files, in order.
func (r *Runner) readAll(ctx context.Context, files []*manifest.File) ([]*manifest.Document, error) {
	var documents gathered[*manifest.Document]
	err := r.read(ctx, files, func(document *manifest.Document) error {
		documents.add(document)
		return nil
	})
	slices.SortFunc(documents.items, func(a, b *manifest.Document) int { return a.Origin.Compare(b.Origin) })
	return documents.items, err
}

func (r *Runner) reportGone(ctx context.Context, env upgrade.Cluster) error {
	// A CRD that seems gone may be in the document that could not be read, which is an error already.
	if r.lostInput.Load() {
		return nil
	}
	for _, old := range newGroup(r.catalog.added.items).entries {
		if old.role != supplied {
			continue
		}
		stored, err := old.load()
		if stored != nil {
			r.Out.Judged(1, 0)
			err = r.Out.AddIn(old.origin, r.Engine.Removed(ctx, stored, env))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
