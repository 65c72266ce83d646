package migrate

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// managerAttempts bounds the tries at the managedFields of an object that others keep writing.
const managerAttempts = 20

// Rewrite stores each object in the storage version, and updates its managedFields. It leaves alone the
// objects that are named, and those that it cannot write unchanged. Its result counts even with an error.
//
// As a dry run it tries every write, and counts those that would be made.
func (m *Migration) Rewrite(ctx context.Context, leaveAlone sets.Set[string], mode writer.Mode) (*Result, error) {
	result := newResult(m.CRD)
	through := m.writeVersion()
	if through == nil {
		result.addUnserved(m.CRD.Schema().Storage(), "no write would keep all that it holds")
		return result, nil
	}
	r := &rewriter{Migration: m, result: result, through: through, mode: mode, managers: m.managers(), writesAll: m.HasOldVersions()}
	activity := "rewriting"
	if mode == writer.DryRun {
		activity = "trying the rewrite"
	}
	count, err := m.eachObject(ctx, through, activity, func(ctx context.Context, object *writer.Object) error {
		if leaveAlone.Has(writer.NameOf(object)) {
			result.leftAlone.Add(1)
			return nil
		}
		err := r.rewrite(ctx, object)
		if errors.Is(err, errDeleted) {
			return nil
		}
		if writer.IsRefusal(err) {
			result.addRefusal(through, object, err)
			result.leftAlone.Add(1)
			return nil
		}
		return err
	})
	result.Objects = count
	return result, result.takeListError(through, err)
}

type rewriter struct {
	*Migration
	result    *Result
	through   *schema.Version
	mode      writer.Mode
	managers  Managers
	writesAll bool

	// A mutating admission webhook can change any write. A dry run before each would double the API server's
	// work, so one is made for each namespace, and for every object once a change has been seen.
	cleanNamespaces sync.Map
	sawMutation     atomic.Bool
}

func (r *rewriter) rewrite(ctx context.Context, object *writer.Object) error {
	entries := object.GetManagedFields()
	if !r.writesAll && !r.managers.AreStale(entries) {
		return nil
	}
	steps, err := r.managers.steps(entries)
	if err != nil {
		return err
	}

	_, isClean := r.cleanNamespaces.Load(object.GetNamespace())
	if r.mode == writer.DryRun || !isClean || r.sawMutation.Load() {
		tried, err := r.writeUnchanged(ctx, r.through, object, steps, writer.DryRun)
		switch {
		case errors.Is(err, errOvertaken):
			return r.finish(ctx, tried)
		case err != nil:
			return err
		case r.reportMutation(wouldBeMutated, object, tried):
			r.result.leftAlone.Add(1)
			return nil
		case r.mode == writer.DryRun:
			r.result.rewritten.Add(1)
			return nil
		}
		r.cleanNamespaces.Store(object.GetNamespace(), nil)
	}

	written, err := r.writeUnchanged(ctx, r.through, object, steps, writer.Persist)
	if err == nil {
		r.reportMutation(wasMutated, object, written)
	} else if !errors.Is(err, errOvertaken) {
		return err
	}
	return r.finish(ctx, written)
}

func (r *rewriter) reportMutation(kind problemKind, before, after *writer.Object) bool {
	lost := lostValues(r.through, before.Object, after.Object)
	for _, difference := range lost {
		r.sawMutation.Store(true)
		r.result.addLoss(kind, r.through, before, difference)
	}
	return len(lost) > 0
}

// finish updates the managedFields of an object that is known to be stored in the storage version.
func (r *rewriter) finish(ctx context.Context, object *writer.Object) error {
	for range managerAttempts {
		entries := object.GetManagedFields()
		if !r.managers.AreStale(entries) || r.mode == writer.DryRun {
			r.result.rewritten.Add(1)
			return nil
		}
		steps, err := r.managers.steps(entries)
		if err != nil {
			return err
		}
		object, err = r.writeManagers(ctx, r.through, object, steps)
		if err != nil && !errors.Is(err, errOvertaken) {
			return err
		}
	}
	r.result.add(problemKey{kind: keepsOldManagers, version: r.through.Name}, nil, object)
	return nil
}
