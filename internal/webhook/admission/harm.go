package admission

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// harm finds what a write would do in this cluster, to the objects that are stored or will be.
func (g *Guard) harm(ctx context.Context, r *review) ([]check.Finding, error) {
	if err := g.reserve(ctx, r); err != nil {
		return nil, err
	}
	// The replay stops a little early, to leave time for saying how far it got.
	a := allowanceOf(ctx)
	deadline, _ := ctx.Deadline()
	replayCtx, cancel := context.WithDeadline(ctx, deadline.Add(-min(a.total/10, time.Second)))
	defer cancel()

	cluster := g.options.Cluster
	store := &rationedStore{Store: cluster.Objects, lists: g.lists}
	cluster.Objects = store
	if ctx.Value(untrustedKey{}) != nil {
		cluster = upgrade.Cluster{NoObjects: "the stored objects were not read, because this review did not arrive on the secret path"}
	}

	return start(ctx, r, store.release, func(next, stored *crd.CRD) ([]check.Finding, error) {
		var findings []check.Finding
		switch {
		case stored == nil:
			findings = r.judge.Update(replayCtx, next, nil, cluster)
		case next == nil:
			findings = r.judge.Delete(replayCtx, stored, cluster)
		default:
			findings = r.judge.Update(replayCtx, next, stored, cluster)
		}
		// Objects that went unread because of other reviews are no reason to deny this one for good.
		if (store.refused || replayCtx.Err() != nil && a.delayed()) && slices.ContainsFunc(findings, isError) {
			return nil, errBusy
		}
		return findings, nil
	}).wait(ctx)
}

// rationedStore makes one review wait for its turn before its first list, and keep the turn until release.
type rationedStore struct {
	upgrade.Store
	lists *semaphore.Weighted

	once          sync.Once
	held, refused bool
}

func (s *rationedStore) Pages(ctx context.Context, stored *crd.CRD, version string, size int) iter.Seq2[upgrade.Page, error] {
	s.once.Do(func() {
		s.held = queue(ctx, s.lists, 1)
		s.refused = !s.held
	})
	if s.refused {
		return func(yield func(upgrade.Page, error) bool) { yield(upgrade.Page{Remaining: -1}, errBusy) }
	}
	return s.Store.Pages(ctx, stored, version, size)
}

func (s *rationedStore) release() {
	if s.held {
		s.lists.Release(1)
	}
}
