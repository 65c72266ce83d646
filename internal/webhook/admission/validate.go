package admission

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

func (g *Guard) validate(ctx context.Context, request admission.Request) admission.Response {
	judge := g.options.Engine()
	r, err := newReview(&request, judge)
	if err != nil {
		return g.unfinished(err)
	}
	if r == nil {
		return admission.Allowed("")
	}
	defer r.end()
	findings, err := g.examine(ctx, r)
	findings = message.Select(findings)
	// One error is a verdict, whatever else could not be found out.
	if err != nil && !slices.ContainsFunc(findings, isError) {
		return g.unfinished(err)
	}
	count(findings)
	response := verdict(judge.Policy.Mode, r.name(), findings)
	if len(findings) > 0 {
		log.FromContext(ctx).Info("Judged a CRD", "operation", request.Operation, "decision", decisionOf(&response), "checks", checkNames(findings))
	}
	return response
}

// examine returns what it found before any error.
func (g *Guard) examine(ctx context.Context, r *review) ([]check.Finding, error) {
	var findings []check.Finding
	if r.next != nil {
		search, err := g.findFaults(ctx, r, func() bool { return queue(ctx, g.workers, 1) })
		if err != nil {
			return nil, err
		}
		found, err := search.wait(ctx)
		if err != nil {
			return nil, err
		}
		findings = slices.Concat(found.findings, g.newConflicts(ctx, r.judge, found))
		if r.stored == nil && !found.convertsByWebhook {
			return findings, nil
		}
	}
	harm, err := g.harm(ctx, r)
	return append(findings, harm...), err
}

// newConflicts leaves out those that the stored CRD already had.
func (g *Guard) newConflicts(ctx context.Context, judge *engine.Engine, found faults) []check.Finding {
	conflicts := g.options.Conflicts(ctx, judge, found.next)
	if len(conflicts) == 0 || found.stored == nil {
		return conflicts
	}
	known := g.options.Conflicts(ctx, judge, found.stored)
	return slices.DeleteFunc(conflicts, func(conflict check.Finding) bool {
		return slices.ContainsFunc(known, func(old check.Finding) bool { return old.Identity() == conflict.Identity() })
	})
}

// unfinished answers a review that got no verdict.
func (g *Guard) unfinished(err error) admission.Response {
	_, crash := errors.AsType[*crashError](err)
	_, tooLarge := errors.AsType[*tooLargeError](err)
	switch {
	case crash || g.options.Engine().Policy.Mode == engine.Warn:
		return unjudged(err)
	case errors.Is(err, errBusy):
		return tryAgain()
	case tooLarge:
		return admission.Errored(http.StatusRequestEntityTooLarge, err)
	}
	return admission.Errored(http.StatusBadRequest, err)
}
