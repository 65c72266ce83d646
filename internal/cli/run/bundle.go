package run

import (
	"context"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

var (
	clusterServiceVersion = runtimeschema.GroupKind{Group: "operators.coreos.com", Kind: "ClusterServiceVersion"}
	almExamples           = fieldpath.Pointer{"metadata", "annotations", "alm-examples"}
)

// withBundleExamples returns a visitor that also visits the objects which an OLM bundle offers as examples.
func (r *Runner) withBundleExamples(ctx context.Context, visit visitor) visitor {
	return func(document *manifest.Document) error {
		if document.Kind.GroupKind() != clusterServiceVersion {
			return visit(document)
		}
		examples := document.Origin.Embedded(almExamples, document.Text(almExamples...))
		examples.Revise = func(decoded *manifest.Decoded) {
			if decoded.Shape == manifest.OtherMap || decoded.Shape == manifest.OtherValue {
				decoded.Problems = append(decoded.Problems, &manifest.Problem{
					Position: examples.Start(), Tag: "value",
					Message: "alm-examples is not an array of objects that have apiVersion, kind and metadata",
				})
			}
		}
		err := manifest.Each(ctx, []*manifest.File{examples}, func(part manifest.Part) error {
			return r.reviewPart(ctx, part, false, visit, func() {})
		})
		if err != nil {
			return err
		}
		return visit(document)
	}
}
