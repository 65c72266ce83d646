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

// measure takes a manifest as splitSchemas parts it, and encodes a schema once however many versions have it.
func measure(shell map[string]any, schemas []map[string]any, c *CRD) Size {
	written := map[string]any{"name": c.Name(), "annotations": withoutLastApplied(shell)}
	if labels, found := (fieldpath.Pointer{"metadata", "labels"}).Get(shell); found {
		written["labels"] = labels
	}
	total := jsonvalue.Size(map[string]any{"apiVersion": shell["apiVersion"], "kind": shell["kind"], "metadata": written, "spec": shell["spec"]})
	schemaSizes := map[*Tree]int{}
	for i, keywords := range schemas {
		tree := c.Versions[i].tree
		if keywords != nil && schemaSizes[tree] == 0 {
			schemaSizes[tree] = len(`"openAPIV3Schema":`) + jsonvalue.Size(keywords)
		}
		total += schemaSizes[tree]
	}
	size := Size{Manifest: total, Stored: total}
	if len(DistinctSchemas(c.Versions)) == 1 {
		size.Stored -= (len(c.Versions) - 1) * (len("{}") + schemaSizes[c.Versions[0].tree])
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
