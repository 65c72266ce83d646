package run

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/crdguard/crdguard/internal/core/crdnames"
	"github.com/crdguard/crdguard/internal/core/listerror"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// AuditInput says what Audit reads.
type AuditInput struct {
	// Names are the CRDs to audit. If there are none, all are.
	Names       []string
	SkipObjects bool
	// Progress is called from several goroutines. The total of CRDs is 0 while it is unknown.
	Progress func(crds, total, objects int64)
}

type auditor struct {
	*Runner
	in                   AuditInput
	crds, total, objects atomic.Int64

	deniedDeletion func(context.Context, *crd.CRD) string
	// fillCatalog is called only for a CRD that lacks one of its names, which few clusters have.
	fillCatalog func() error
}

func (a *auditor) progress(crds, objects int) {
	a.in.Progress(a.crds.Add(int64(crds)), a.total.Load(), a.objects.Add(int64(objects)))
}

// Audit reviews the cluster's CRDs and their stored objects. It holds only a few pages of either in memory.
func (r *Runner) Audit(ctx context.Context, in AuditInput) error {
	a := &auditor{Runner: r, in: in, deniedDeletion: r.Cluster.DeniedDeletions(ctx)}
	a.fillCatalog = sync.OnceValue(func() error {
		defer r.catalog.settle()
		return r.supplyCluster(ctx)
	})
	pages := r.Cluster.CRDs(ctx)
	if len(in.Names) > 0 {
		pages = a.namedCRDs(ctx)
	}

	work, workCtx := errgroup.WithContext(ctx)
	// Some of the workers wait for the API server at any time.
	work.SetLimit(2 * runtime.GOMAXPROCS(0))
	listed := 0
	for page, err := range pages {
		if err != nil || workCtx.Err() != nil {
			return cmp.Or(work.Wait(), err, ctx.Err())
		}
		listed += len(page.Items)
		if page.Remaining >= 0 {
			a.total.Store(int64(listed) + page.Remaining)
		}
		for _, object := range page.Items {
			work.Go(func() error { return a.audit(workCtx, object) })
		}
	}
	return cmp.Or(work.Wait(), ctx.Err())
}

func (a *auditor) namedCRDs(ctx context.Context) iter.Seq2[upgrade.Page, error] {
	names := slices.Compact(slices.Sorted(slices.Values(a.in.Names)))
	return func(yield func(upgrade.Page, error) bool) {
		for i, name := range names {
			object, err := a.Cluster.CRD(ctx, name)
			if !yield(upgrade.Page{Items: []map[string]any{object}, Remaining: int64(len(names) - i - 1)}, err) {
				return
			}
		}
	}
}

func (a *auditor) audit(ctx context.Context, object map[string]any) error {
	defer a.progress(1, 0)
	names := namesOf(object, true)
	// If it decodes, Decode's findings are left out: a key that an installed CRD has is one that its cluster knows.
	installed, findings := a.Engine.Decode(object)
	if installed == nil {
		a.Out.Add(findings)
		a.Out.Audited(names.Name, 0, true)
		return nil
	}
	neighbours, err := a.neighbours(names)
	if err != nil {
		return err
	}

	request := engine.Request{Phase: engine.Auditing, New: installed, Neighbours: neighbours}
	request.Cluster.DeniedDeletion = a.deniedDeletion
	store := &observedStore{auditor: a}
	if !a.in.SkipObjects {
		request.Cluster.Objects = store
	}
	verdict := a.Engine.Review(ctx, request)
	a.Out.Add(verdict.Findings)
	a.Out.Audited(names.Name, verdict.ObjectsTried, !store.readToEnd)
	if store.err != nil && listerror.CauseOf(store.err) == listerror.Interrupted {
		a.Out.Incomplete(store.err)
	}
	return nil
}

func (a *auditor) neighbours(names *definition) ([]*definition, error) {
	if len(crdnames.Claimed(names)) == 0 {
		return nil, nil
	}
	if err := a.fillCatalog(); err != nil {
		return nil, err
	}
	g, err := a.catalog.group(names.Spec.Group)
	return holdersBefore(g, false).neighbours(names), err
}

// observedStore gives the engine one CRD's objects, shows the progress, and notes how the lists ended.
type observedStore struct {
	auditor *auditor
	// readToEnd is set once a list has given all the objects. A later one gives the same in another version.
	readToEnd bool
	err       error
}

func (s *observedStore) Pages(ctx context.Context, c *crd.CRD, version string, size int) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		for page, err := range s.auditor.Cluster.PagesIn(ctx, s.auditor.Namespace, c, version, size) {
			s.err = err
			if !s.readToEnd {
				s.auditor.progress(0, len(page.Items))
			}
			if !yield(page, err) || err != nil {
				return
			}
		}
		s.readToEnd = true
	}
}
