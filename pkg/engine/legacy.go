package engine

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/pkg/validation"
)

// Refusals is Review in the phase Mutating.
func (e *Engine) Refusals(next, stored *crd.CRD) []check.Finding {
	return e.refusals(context.Background(), Request{Old: stored, New: next})
}

// Faults is a part of Review.
func (e *Engine) Faults(next, stored *crd.CRD) []check.Finding {
	return e.newFaults(context.Background(), Request{Old: stored, New: next})
}

// Update is a part of Review.
func (e *Engine) Update(ctx context.Context, next, stored *crd.CRD, cluster upgrade.Cluster) []check.Finding {
	return e.reviewObjects(ctx, Request{Phase: Installing, Old: stored, New: next, Cluster: cluster}).Findings
}

// Delete is Review of a deletion in the phase Validating.
func (e *Engine) Delete(ctx context.Context, stored *crd.CRD, cluster upgrade.Cluster) []check.Finding {
	return e.Review(ctx, Request{Phase: Validating, Old: stored, Cluster: cluster}).Findings
}

// Removed is Review of a deletion in the phase Installing.
func (e *Engine) Removed(ctx context.Context, stored *crd.CRD, cluster upgrade.Cluster) []check.Finding {
	return e.Review(ctx, Request{Phase: Installing, Old: stored, Cluster: cluster}).Findings
}

// Conflicts is a part of Review.
func (e *Engine) Conflicts(c *apiextensionsv1.CustomResourceDefinition, others []*apiextensionsv1.CustomResourceDefinition) []check.Finding {
	return e.Apply(validation.Conflicts(c, others))
}

// Stored is a part of Review in the phase Auditing.
func (e *Engine) Stored(c *crd.CRD, object map[string]any) []check.Finding {
	return e.Apply(guarded(c.Name(), "judging a stored object", func() []check.Finding { return validation.Stored(context.Background(), schema.Of(c), object) }))
}
