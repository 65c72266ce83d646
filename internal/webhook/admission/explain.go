package admission

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// explain never denies: a later webhook may still mend the CRD, and the API server's release may differ from ours.
func (g *Guard) explain(ctx context.Context, request admission.Request) admission.Response {
	r, err := newReview(&request, g.options.Engine())
	if err != nil {
		return unjudged(err)
	}
	if r == nil || r.next == nil {
		return admission.Allowed("")
	}
	defer r.end()
	refusals, err := g.refusals(ctx, r)
	if _, tooLarge := errors.AsType[*tooLargeError](err); tooLarge || errors.Is(err, errBusy) {
		return unexplained(err)
	}
	if err != nil {
		return unjudged(err)
	}
	count(refusals)
	return admission.Allowed("").WithWarnings(message.Warnings(r.name(), refusals)...)
}

func (g *Guard) refusals(ctx context.Context, r *review) ([]check.Finding, error) {
	if err := g.reserve(ctx, r); err != nil {
		return nil, err
	}
	if !queue(ctx, g.workers, 1) {
		return nil, errBusy
	}
	search := start(ctx, r, g.releaseWorker, func(next, stored *crd.CRD) ([]check.Finding, error) {
		return message.Select(r.judge.Refusals(next, stored)), nil
	})
	// A spare worker does the validating webhook's work while the API server does its own.
	_, _ = g.findFaults(ctx, r, func() bool { return g.workers.TryAcquire(1) })
	return search.wait(ctx)
}
