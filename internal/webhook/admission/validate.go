package admission

import (
	"context"
	"errors"
	"net/http"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// untrustedCluster is all that a review from an unknown caller knows of the cluster. With rules of its own
// choice, such a caller could otherwise guess stored values from the verdicts.
var untrustedCluster = upgrade.Cluster{
	NoObjects: "the stored objects were not read, because the review did not come by the webhook's secret path " +
		"(a server that is run by hand needs --trust-callers)",
}

// call is a review for the validating webhook.
type call struct {
	*admission.Request
	// trusted is set if the API server is known to have sent it.
	trusted bool
}

func (c call) isDryRun() bool { return ptr.Deref(c.DryRun, false) }

func (g *Guard) validateTrusted(ctx context.Context, request admission.Request) admission.Response {
	return g.validate(ctx, call{Request: &request, trusted: true})
}

func (g *Guard) validateUntrusted(ctx context.Context, request admission.Request) admission.Response {
	return g.validate(ctx, call{Request: &request})
}

func (g *Guard) validate(ctx context.Context, c call) admission.Response {
	w, err := readWrite(c.Request, g.options.Engine())
	if err != nil {
		return g.unfinished(err)
	}
	if w == nil {
		return admission.Allowed("")
	}
	defer w.end()
	result, err := g.decide(ctx, c, w)
	if err != nil {
		result = answer{response: g.unfinished(err), reasons: message.Line(err.Error())}
	}

	result.countFindings()
	decision := decisionOf(&result.response)
	if len(result.findings) > 0 {
		log.FromContext(ctx).Info("Reviewed a CRD", "operation", c.Operation, "decision", decision, "checks", checkNames(result.findings), "trusted", c.trusted)
	}
	if !result.response.Allowed && decision != decisionBusy && c.trusted && !c.isDryRun() {
		g.recordDenial(ctx, w, c.UserInfo.Username, result.reasons)
	}
	return result.response
}

// decide takes the answer of the write's early review if that still holds, and reviews the write otherwise.
func (g *Guard) decide(ctx context.Context, c call, w *crdWrite) (answer, error) {
	// Even the outline of a CRD can be large. Its patterns take longer to estimate, and reserve adds them.
	if err := g.checkSize(w.estimate(structureFootprint)); err != nil {
		return answer{}, err
	}
	if w.next == nil {
		return g.review(ctx, c, w, nil)
	}
	outline := w.next.outline()
	neighbours := g.options.Neighbours(ctx, outline)
	if len(neighbours) == 0 {
		serviceMissing := c.trusted && conversionServiceMissing(ctx, outline, g.options.Cluster)
		early, finished := g.claimEarlyReview(ctx, w.earlyKey(serviceMissing))
		if finished {
			return early, nil
		}
	}
	return g.review(ctx, c, w, neighbours)
}

func (g *Guard) review(ctx context.Context, c call, w *crdWrite, neighbours []*apiextensionsv1.CustomResourceDefinition) (answer, error) {
	hideObjects := c.trusted && w.old != nil && !g.mayList(ctx, &c.UserInfo, w.old.outline())
	if err := g.reserve(ctx, w); err != nil {
		return answer{}, err
	}
	if err := queue(ctx, g.workers, 1); err != nil {
		return answer{}, err
	}
	store := &rationedStore{guard: g, hasWorker: true}
	cluster := untrustedCluster
	if c.trusted {
		cluster = g.options.Cluster
		cluster.Objects = store
	}

	return startTask(ctx, w, store.release, func() (answer, error) {
		request, err := w.request(engine.Validating)
		if err != nil {
			return answer{}, err
		}
		request.Neighbours, request.Cluster, request.HideObjects, request.DryRun = neighbours, cluster, hideObjects, c.isDryRun()
		ctx, cancel := beforeTheAnswer(ctx)
		defer cancel()
		verdict := w.engine.Review(ctx, request)

		// One proven error is a verdict, whatever else could not be found out. Without one, the client tries
		// again if a check did not run, or if other reviews are why objects went unread.
		heldUp := store.starved || (ctx.Err() != nil && timeBudgetOf(ctx).delayed())
		unsettled := verdict.Incomplete || (heldUp && !verdict.Accepted)
		if unsettled && !slices.ContainsFunc(verdict.Findings, isProvenError) {
			return answer{}, errBusy
		}
		return enforce(w, verdict.Findings), nil
	}).wait(ctx)
}

// isProvenError reports whether an error would stand if every stored object had been read.
func isProvenError(finding check.Finding) bool {
	unread := finding.Check == "upgrade-unverified" || finding.Check == "crd-deleted"
	return finding.Severity == check.Error && !unread
}

// unfinished answers a review that got no verdict.
func (g *Guard) unfinished(err error) admission.Response {
	_, crash := errors.AsType[*crashError](err)
	_, tooLarge := errors.AsType[*tooLargeError](err)
	switch {
	case crash || g.options.Engine().Policy.Mode == engine.Warn:
		return unreviewed(err)
	case errors.Is(err, errBusy):
		return tryAgain()
	case tooLarge:
		return admission.Errored(http.StatusRequestEntityTooLarge, err)
	}
	return admission.Errored(http.StatusBadRequest, errors.New(message.Line(err.Error())))
}
