package engine

import (
	"context"
	"slices"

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
}

// Denied reports whether any finding is an error. The policy's mode is the caller's to apply.
func (v Verdict) Denied() bool {
	return slices.ContainsFunc(v.Findings, func(f check.Finding) bool { return f.Severity == check.Error })
}

// Review is the one way to a verdict on a CRD. It returns soon after ctx ends, and stored objects that
// it has not read by then count as unverified. A caller whose ctx has ended must not take the rest as complete.
func (e *Engine) Review(ctx context.Context, request Request) Verdict {
	switch request.Phase {
	case Auditing:
		return e.audit(ctx, request)
	case Mutating:
		return Verdict{Findings: e.refusals(ctx, request)}
	default:
		verdict := e.reviewObjects(ctx, request)
		verdict.Findings = append(verdict.Findings, e.newFaults(ctx, request)...)
		if request.Phase != Validating {
			verdict.Findings = append(verdict.Findings, e.refusals(ctx, request)...)
		}
		verdict.Findings = check.Merge(verdict.Findings)
		return verdict
	}
}

// Check reviews a CRD for its author.
func (e *Engine) Check(c *crd.CRD) []check.Finding {
	return e.Review(context.Background(), Request{Phase: Authoring, New: c}).Findings
}

// Diff reviews an update for whoever installs it.
func (e *Engine) Diff(ctx context.Context, next, stored *crd.CRD, cluster upgrade.Cluster) []check.Finding {
	return e.Review(ctx, Request{Phase: Installing, Old: stored, New: next, Cluster: cluster}).Findings
}
