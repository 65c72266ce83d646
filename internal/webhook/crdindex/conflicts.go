package crdindex

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Conflicts reports the names of a CRD that other installed CRDs hold.
func (x *Index) Conflicts(ctx context.Context, e *engine.Engine, subject *apiextensionsv1.CustomResourceDefinition) []check.Finding {
	return e.Conflicts(subject, x.Neighbours(ctx, subject))
}
