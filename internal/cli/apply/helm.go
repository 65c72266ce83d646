package apply

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

const (
	helmManagedByLabel      = "app.kubernetes.io/managed-by"
	helmNameAnnotation      = "meta.helm.sh/release-name"
	helmNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

type helmRelease struct{ namespace, name string }

// commonHelmRelease returns the Helm release that owns those of the installed CRDs that any owns,
// or nil if there is not exactly one.
func commonHelmRelease(installed []*writer.CRD) *helmRelease {
	releases := sets.New[helmRelease]()
	for _, c := range installed {
		if c != nil && c.Definition().Annotations[helmNameAnnotation] != "" {
			annotations := c.Definition().Annotations
			releases.Insert(helmRelease{annotations[helmNamespaceAnnotation], annotations[helmNameAnnotation]})
		}
	}
	if releases.Len() != 1 {
		return nil
	}
	return &releases.UnsortedList()[0]
}

// adopt marks a new CRD as the release's. Helm refuses to upgrade a chart that has an object which is there unmarked.
func (r *helmRelease) adopt(manifest map[string]any) map[string]any {
	managedBy := fieldpath.Pointer{"metadata", "labels", helmManagedByLabel}
	manager, owner := valueAt(manifest, managedBy), valueAt(manifest, fieldpath.Pointer{"metadata", "annotations", helmNameAnnotation})
	if r == nil || owner != nil || manager != nil && manager != "Helm" {
		return manifest
	}
	manifest = with(manifest, managedBy, "Helm")
	manifest = withAnnotation(manifest, helmNameAnnotation, r.name)
	return withAnnotation(manifest, helmNamespaceAnnotation, r.namespace)
}
