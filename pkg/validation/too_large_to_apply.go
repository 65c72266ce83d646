package validation

import (
	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

// TooLargeToApply finds CRDs that client-side apply cannot install.
var TooLargeToApply = &pass.Check{
	Name:     "crd-too-large-to-apply",
	Severity: check.Warning,
	Summary:  "The CRD is too large for client-side apply.",
	Explanation: "kubectl apply and Argo CD copy the whole manifest into an annotation by default, and annotations are " +
		"limited to 256 KiB. Server-side apply, kubectl create and Helm work. Admission says nothing about it.",
	Example: `# With 300 KiB of descriptions, as an embedded pod template has
template: {type: string, description: ...}`,
	Remedy: "Tell users to apply it with --server-side, or drop descriptions (controller-gen crd:maxDescLen=0).",
	Run: func(p *pass.Pass) {
		total := len(corev1.LastAppliedConfigAnnotation) + p.CRD.Size.Manifest + len("\n")
		for key, value := range p.CRD.Definition.Annotations {
			if key != corev1.LastAppliedConfigAnnotation {
				total += len(key) + len(value)
			}
		}
		if total > metavalidation.TotalAnnotationSizeLimitB {
			f := p.Report(nil, "the CRD takes %d KiB as JSON, and client-side apply handles at most %d KiB", p.CRD.Size.Manifest>>10, metavalidation.TotalAnnotationSizeLimitB>>10)
			f.Note = "kubectl apply fails with \"metadata.annotations: Too long\""
			f.Help = "apply it with --server-side, or drop descriptions (controller-gen crd:maxDescLen=0)"
		}
	},
}
