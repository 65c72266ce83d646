package schema

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
)

// Size holds a CRD's length in bytes as JSON, where Kubernetes limits it.
type Size struct {
	// Manifest is the CRD as its author wrote it: no status, and no metadata that a server or kubectl adds.
	Manifest int
	// Stored is Manifest with a schema counted once if all versions share it, as the API server stores it.
	Stored int
}

func measure(manifest map[string]any, c *CRD) Size {
	written := map[string]any{"name": c.Name(), "annotations": withoutLastApplied(manifest)}
	if labels, found := (fieldpath.Pointer{"metadata", "labels"}).Get(manifest); found {
		written["labels"] = labels
	}
	size := Size{Manifest: jsonvalue.Size(map[string]any{
		"apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "metadata": written, "spec": manifest["spec"],
	})}
	size.Stored = size.Manifest
	if len(c.Versions) > 1 && c.first(func(v *Version) bool { return !v.SharesSchema(c.Versions[0]) }) == nil {
		shared, _ := c.Versions[0].At().Key("schema").Get(manifest)
		size.Stored -= (len(c.Versions) - 1) * jsonvalue.Size(shared)
	}
	return size
}

func withoutLastApplied(manifest map[string]any) map[string]any {
	value, _ := fieldpath.Pointer{"metadata", "annotations"}.Get(manifest)
	annotations, _ := value.(map[string]any)
	annotations = maps.Clone(annotations)
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	return annotations
}
