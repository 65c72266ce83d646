package conversion

import "github.com/crdguard/crdguard/test/fixture"

// Widgets returns a Widget CRD whose served versions fit the webhook: spec has a note, and a size in v1
// or replicas in any other version. With one version, it has no conversion.
func (w *Webhook) Widgets(storage string, versions ...string) map[string]any {
	var entries []any
	for _, name := range versions {
		count := "replicas"
		if name == "v1" {
			count = "size"
		}
		entries = append(entries, map[string]any{
			"name": name, "served": true, "storage": name == storage,
			"subresources": map[string]any{"status": map[string]any{}},
			"schema": map[string]any{"openAPIV3Schema": objectOf(map[string]any{
				"spec":   objectOf(map[string]any{count: map[string]any{"type": "integer"}, "note": map[string]any{"type": "string"}}),
				"status": objectOf(map[string]any{"phase": map[string]any{"type": "string"}}),
			})},
		})
	}
	manifest := fixture.Manifest(entries...)
	if len(versions) > 1 {
		manifest["spec"].(map[string]any)["conversion"] = w.Conversion()
	}
	return manifest
}

func objectOf(properties map[string]any) map[string]any {
	return map[string]any{"type": "object", "properties": properties}
}
