package run

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/crdguard/crdguard/pkg/check"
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
}

func (a *auditor) progress(crds, objects int) {
	a.in.Progress(a.crds.Add(int64(crds)), a.total.Load(), a.objects.Add(int64(objects)))
}

// Audit judges the cluster's CRDs and their stored objects. It holds only a few pages of either in memory.
func (r *Runner) Audit(ctx context.Context, in AuditInput) error {
	a := &auditor{Runner: r, in: in}
	pages := r.Cluster.CRDs(ctx)
	if len(in.Names) > 0 {
		if err := r.supplyCluster(ctx); err != nil {
			return err
		}
		pages = a.namedCRDs(ctx)
	}
	r.catalog.settle()

	work, workCtx := errgroup.WithContext(ctx)
	// Some of the workers wait for the API server at any time.
	work.SetLimit(2 * runtime.GOMAXPROCS(0))
	var audited []*definition
	for page, err := range pages {
		if err != nil || workCtx.Err() != nil {
			work.Go(func() error { return err })
			break
		}
		if page.Remaining >= 0 {
			a.total.Store(int64(len(audited)+len(page.Items)) + page.Remaining)
		}
		for _, object := range page.Items {
			names := namesOf(object, true)
			audited = append(audited, names)
			work.Go(func() error { return a.audit(workCtx, names.Name, object) })
		}
	}
	if err := errors.Join(work.Wait(), ctx.Err()); err != nil {
		return err
	}
	return r.reportInstalledConflicts(audited)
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

func (a *auditor) audit(ctx context.Context, name string, object map[string]any) error {
	defer a.progress(1, 0)
	installed, findings := a.Engine.Decode(object)
	if installed == nil {
		a.Out.Add(findings)
		a.Out.Audited(name, 0, true)
		return nil
	}
	// Decode's other findings are left out: a key that an installed CRD has is one that its cluster knows.
	findings = a.Engine.Refusals(installed, nil)
	for i := range findings {
		if findings[i].Check != engine.CheckCrashed.Name {
			findings[i].Note = "the CRD is installed, but would be refused if it were created today, as in a restore"
		}
	}
	a.Out.Add(check.Merge(append(findings, a.Engine.Faults(installed, nil)...)))

	stored := storedObjects{unread: a.in.SkipObjects}
	if !a.in.SkipObjects {
		if err := a.replay(ctx, installed, &stored); err != nil {
			return err
		}
	}
	a.Out.Add(stored.findings())
	a.Out.Audited(name, stored.checked, stored.unread)
	return nil
}
