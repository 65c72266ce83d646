package engine

import (
	"context"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// Phase says at which point of a CRD's life it is reviewed, and so for which reader.
type Phase int8

const (
	// Authoring is for whoever can change the CRD, and reports everything.
	Authoring Phase = iota
	// Installing says beforehand what Mutating and Validating will say. Its token holds on any cluster, and does not lapse.
	Installing
	// Mutating is admission before the API server validates, and reports what that will refuse.
	Mutating
	// Validating is admission after the API server has validated. Its token has limits, and lapses after a day.
	Validating
	// Auditing is for an installed CRD, given as Request.New, and its stored objects.
	Auditing
	// Releasing is for an author, and reports what New breaks for anyone's objects and clients of Old. It needs no objects.
	Releasing
)

// Request is one write of a CRD. A create has no Old, and a deletion no New.
type Request struct {
	Phase    Phase
	Old, New *crd.CRD
	// Neighbours are the other CRDs. Only their name, spec.group, spec.names and status.acceptedNames are read.
	Neighbours []*apiextensionsv1.CustomResourceDefinition
	// Cluster gives the stored objects.
	Cluster upgrade.Cluster
	// HideObjects keeps the names and counts of objects out of the verdict, for a user who may not list them.
	HideObjects bool
	// DryRun is set if nothing will be written. With HideObjects, no object is then read.
	DryRun bool
	// VerdictOnly lets Releasing leave out witnesses and warnings, for a caller that asks only whether there is an error.
	VerdictOnly bool
	// Accept holds tokens, besides those in the AcceptAnnotation of Old and New.
	Accept []string
}

// Verdict is the result of a review.
type Verdict struct {
	// Findings are sorted, with one for each cause.
	Findings []check.Finding
	// Token accepts what the write does to stored objects. It is empty if none of that is an error, accepted or not.
	Token string
	// Accepted is set if a token has turned those errors into warnings.
	Accepted bool
	// ObjectsTried counts the stored objects that were read.
	ObjectsTried int
	// Incomplete is set if the context ended before the CRDs were checked. Unread objects alone do not set it.
	Incomplete bool
}

// Denied reports whether any finding is an error. The policy's mode is the caller's to apply.
func (v Verdict) Denied() bool {
	return slices.ContainsFunc(v.Findings, func(f check.Finding) bool { return f.Severity == check.Error })
}

// Review is the one way to a verdict on a CRD. It returns soon after ctx ends, and stored objects that
// it has not read by then count as unverified.
func (e *Engine) Review(ctx context.Context, request Request) Verdict {
	switch request.Phase {
	case Auditing:
		return e.audit(ctx, request)
	case Releasing:
		return e.reviewRelease(ctx, request)
	case Mutating:
		findings := e.refusals(ctx, request)
		return Verdict{Findings: findings, Incomplete: ctx.Err() != nil}
	default:
		return e.reviewWrite(ctx, request)
	}
}

func (e *Engine) reviewWrite(ctx context.Context, request Request) Verdict {
	var findings []check.Finding
	var cutShort bool
	checkCRD := func() {
		// The refusals come first, since they establish that a schema is structural.
		var refusals []check.Finding
		if request.Phase != Validating {
			refusals = e.refusals(ctx, request)
		}
		findings = append(e.newFaults(ctx, request), refusals...)
		cutShort = ctx.Err() != nil
	}
	// A replay may take all the time that there is, so the checks do not wait for it.
	var checking sync.WaitGroup
	if request.Old != nil && request.Cluster.Objects != nil {
		checking.Go(checkCRD)
	} else {
		checkCRD()
	}
	verdict := e.reviewObjects(ctx, request)
	checking.Wait()
	verdict.Findings = check.Merge(append(verdict.Findings, findings...))
	verdict.Incomplete = verdict.Incomplete || cutShort
	return verdict
}

// Check reviews a CRD for its author.
func (e *Engine) Check(c *crd.CRD) []check.Finding {
	return e.Review(context.Background(), Request{Phase: Authoring, New: c}).Findings
}

// Diff reviews an update for whoever installs it.
func (e *Engine) Diff(ctx context.Context, next, stored *crd.CRD, cluster upgrade.Cluster) []check.Finding {
	return e.Review(ctx, Request{Phase: Installing, Old: stored, New: next, Cluster: cluster}).Findings
}
