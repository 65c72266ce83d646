package admission

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/pkg/engine"
)

// explain never denies: a later webhook may still correct the CRD, and the API server's release may differ from ours.
func (g *Guard) explain(ctx context.Context, request admission.Request) admission.Response {
	w, err := readWrite(&request, g.options.Engine())
	if err != nil {
		return unreviewed(err)
	}
	if w == nil || w.operation == admissionv1.Delete {
		return admission.Allowed("")
	}
	defer w.end()
	explanation, err := g.findRefusals(ctx, w)
	_, tooLarge := errors.AsType[*tooLargeError](err)
	switch {
	case tooLarge || errors.Is(err, errBusy):
		return unexplained(err)
	case err != nil:
		return unreviewed(err)
	}
	explanation.countFindings()
	return explanation.response
}

func (g *Guard) findRefusals(ctx context.Context, w *crdWrite) (answer, error) {
	if err := g.reserve(ctx, w); err != nil {
		return answer{}, err
	}
	if err := queue(ctx, g.workers, 1); err != nil {
		return answer{}, err
	}
	search := startTask(ctx, w, g.releaseWorker, func() (answer, error) {
		request, err := w.request(engine.Mutating)
		if err != nil {
			return answer{}, err
		}
		verdict := w.engine.Review(ctx, request)
		if ctx.Err() != nil {
			return answer{}, errBusy
		}
		return warningsOnly(w, verdict.Findings), nil
	})
	cancelEarlyReview := g.startEarlyReview(ctx, w)
	explanation, err := search.wait(ctx)
	if err != nil || explanation.hasErrors {
		cancelEarlyReview() // The write is unlikely to reach the validating webhook.
	}
	return explanation, err
}
