package apply

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// desiredManifest returns a copy of what a manifest asks for, without what an export says of another cluster.
func desiredManifest(input map[string]any) map[string]any {
	source := unstructured.Unstructured{Object: input}
	desired := unstructured.Unstructured{Object: map[string]any{
		"apiVersion": input["apiVersion"], "kind": input["kind"], "spec": runtime.DeepCopyJSONValue(input["spec"]),
	}}
	desired.SetName(source.GetName())
	desired.SetFinalizers(source.GetFinalizers())
	if labels := source.GetLabels(); len(labels) > 0 {
		desired.SetLabels(labels)
	}
	annotations := source.GetAnnotations()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, progressAnnotation)
	if len(annotations) > 0 {
		desired.SetAnnotations(annotations)
	}
	return desired.Object
}

// with returns a manifest that has a value at a path of map keys, or for nil has none there.
// It shares with the original all that it leaves alone.
func with(manifest map[string]any, at fieldpath.Pointer, value any) map[string]any {
	changed := map[string]any{}
	maps.Copy(changed, manifest)
	switch {
	case len(at) > 1:
		below, _ := manifest[at[0]].(map[string]any)
		if below != nil || value != nil {
			changed[at[0]] = with(below, at[1:], value)
		}
	case value == nil:
		delete(changed, at[0])
	default:
		changed[at[0]] = value
	}
	return changed
}

func withAnnotation(manifest map[string]any, key, value string) map[string]any {
	return with(manifest, fieldpath.Pointer{"metadata", "annotations", key}, value)
}

func valueAt(manifest map[string]any, at fieldpath.Pointer) any {
	value, _ := at.Get(manifest)
	return value
}

var (
	versionsPath   = fieldpath.Pointer{"spec", "versions"}
	conversionPath = fieldpath.Pointer{"spec", "conversion"}
)

// versionsOf returns a copy of a decoded CRD's spec.versions, whose keys served and storage may be changed.
func versionsOf(c *writer.CRD) []map[string]any {
	entries, _ := valueAt(c.Manifest, versionsPath).([]any)
	var versions []map[string]any
	for _, entry := range entries {
		version, _ := entry.(map[string]any)
		versions = append(versions, maps.Clone(version))
	}
	return versions
}

func withVersions(manifest map[string]any, versions []map[string]any) map[string]any {
	var entries []any
	for _, version := range versions {
		entries = append(entries, version)
	}
	return with(manifest, versionsPath, entries)
}

// bridge returns the new CRD with the versions that it removes added back, and objects stored in the named version.
// isServed decides for each version, given what its own CRD says.
func bridge(installed, final *writer.CRD, storage string, isServed func(name string, served bool) bool) map[string]any {
	versions := versionsOf(final)
	for i, version := range versionsOf(installed) {
		if final.Schema().Version(installed.Schema().Versions[i].Name) == nil {
			versions = append(versions, version)
		}
	}
	for _, version := range versions {
		name, _ := version["name"].(string)
		version["storage"], version["served"] = name == storage, isServed(name, version["served"] == true)
	}
	manifest := withVersions(final.Manifest, versions)

	// A release that drops a version may drop the webhook too, or name one that is not deployed yet.
	knowsNewStorage := installed.Schema().Version(final.Schema().Storage().Name) != nil
	dropsStoredVersion := slices.ContainsFunc(installed.StoredVersions(), func(name string) bool { return final.Schema().Version(name) == nil })
	dropsWebhook := len(versions) > len(final.Schema().Versions) && !final.Schema().ConvertsByWebhook()
	if installed.Schema().ConvertsByWebhook() && knowsNewStorage && (dropsStoredVersion || dropsWebhook) {
		manifest = with(manifest, conversionPath, valueAt(installed.Manifest, conversionPath))
	}
	return manifest
}
