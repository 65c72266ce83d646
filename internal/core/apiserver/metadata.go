package apiserver

import (
	"cmp"
	"maps"
	"reflect"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
)

var metadataPath = field.NewPath("metadata")

// decodeMetadata returns an object's metadata and the paths of its unknown fields. It leaves out managedFields,
// which are most of it, and which the API server replaces where they are not valid.
func decodeMetadata(object map[string]any) (meta *metav1.ObjectMeta, unknown []string, err error) {
	metadata := object["metadata"]
	if fields, isMap := metadata.(map[string]any); isMap {
		if _, isList := fields["managedFields"].([]any); isList {
			fields = maps.Clone(fields)
			delete(fields, "managedFields")
			metadata = fields
		}
	}
	options := objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true}
	meta, _, unknown, err = objectmeta.GetObjectMetaWithOptions(map[string]any{"metadata": metadata}, options)
	return meta, unknown, err
}

// createMetadata resets the metadata that only the server may set, and validates the rest.
func (w *write) createMetadata() {
	meta := w.meta
	meta.UID, meta.ResourceVersion, meta.Generation = "", "", 1
	meta.CreationTimestamp, meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = metav1.Time{}, nil, nil
	w.encodeMetadata()
	w.metaErrors = metavalidation.ValidateObjectMeta(w.completed(meta), w.server.CRD.Namespaced(), metavalidation.NameIsDNSSubdomain, metadataPath)
}

// updateMetadata carries over the metadata that a client cannot change, and validates the rest.
func (w *write) updateMetadata() {
	meta := w.meta
	old, _, err := decodeMetadata(w.old)
	if err != nil {
		// The server drops malformed metadata from what it reads.
		old = meta.DeepCopy()
	}
	old.Generation = max(old.Generation, 1)
	meta.Generation = old.Generation
	if changedOutsideMetadata(w.object, w.old) {
		meta.Generation++
	}
	meta.ResourceVersion, meta.CreationTimestamp = old.ResourceVersion, old.CreationTimestamp
	meta.UID = cmp.Or(meta.UID, old.UID)
	meta.DeletionTimestamp = cmp.Or(old.DeletionTimestamp, meta.DeletionTimestamp)
	meta.DeletionGracePeriodSeconds = cmp.Or(meta.DeletionGracePeriodSeconds, old.DeletionGracePeriodSeconds)
	w.encodeMetadata()

	// An old object from a file may leave out its UID and namespace, which are then taken to be the request's.
	old.UID, old.Namespace = cmp.Or(old.UID, meta.UID), cmp.Or(old.Namespace, meta.Namespace)
	meta, old = w.completed(meta), w.completed(old)
	meta.Namespace = cmp.Or(w.meta.Namespace, old.Namespace)
	w.metaErrors = append(
		metavalidation.ValidateObjectMeta(meta, w.server.CRD.Namespaced(), isPathSegment, metadataPath),
		metavalidation.ValidateObjectMetaUpdate(meta, old, metadataPath)...)
}

// isPathSegment is all that an update asks of a name, which the create has held to more.
func isPathSegment(name string, isPrefix bool) []string {
	if isPrefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}

// encodeMetadata puts the decoded metadata back into the object, as the server normalises it.
func (w *write) encodeMetadata() {
	if !w.server.CRD.Namespaced() {
		w.meta.Namespace = ""
	}
	w.meta.SelfLink = "" //nolint:staticcheck // The server clears it because it is deprecated.
	w.meta.OwnerReferences = withoutRepeats(w.meta.OwnerReferences)
	before, _ := w.object["metadata"].(map[string]any)
	// This fails only for a value that JSON cannot hold, and the metadata came from JSON.
	_ = objectmeta.SetObjectMeta(w.object, w.meta)
	if managedFields, _ := before["managedFields"].([]any); len(managedFields) > 0 {
		w.object["metadata"].(map[string]any)["managedFields"] = managedFields
	}
}

// completed returns a copy of the metadata with stand-ins for what the request's URL and the server supply.
func (w *write) completed(meta *metav1.ObjectMeta) *metav1.ObjectMeta {
	complete := *meta
	complete.ResourceVersion = cmp.Or(meta.ResourceVersion, "1")
	complete.Namespace = ""
	if w.server.CRD.Namespaced() {
		complete.Namespace = cmp.Or(meta.Namespace, metav1.NamespaceDefault)
	}
	if meta.Name == "" && meta.GenerateName != "" {
		complete.Name = GeneratedName(meta.GenerateName)
	}
	return &complete
}

// GeneratedName returns a name like those that the API server makes from a generateName.
func GeneratedName(prefix string) string {
	return prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + "xxxxx"
}

// withGeneratedName returns the object as it is validated: if it has only a generateName, a copy with a name.
func withGeneratedName(object map[string]any) map[string]any {
	metadata, _ := object["metadata"].(map[string]any)
	prefix, _ := metadata["generateName"].(string)
	if prefix == "" || metadata["name"] != nil {
		return object
	}
	object, metadata = maps.Clone(object), maps.Clone(metadata)
	object["metadata"], metadata["name"] = metadata, GeneratedName(prefix)
	return object
}

// withoutRepeats drops each owner reference that equals an earlier one in every field.
func withoutRepeats(owners []metav1.OwnerReference) []metav1.OwnerReference {
	if len(owners) < 2 {
		return owners
	}
	var distinct []metav1.OwnerReference
	seen := map[string]bool{}
	for _, owner := range owners {
		id := owner.String()
		if !seen[id] {
			seen[id] = true
			distinct = append(distinct, owner)
		}
	}
	return distinct
}

// changedOutsideMetadata reports whether a write starts a new generation.
func changedOutsideMetadata(object, old map[string]any) bool {
	object, old = maps.Clone(object), maps.Clone(old)
	delete(object, "metadata")
	delete(old, "metadata")
	return !reflect.DeepEqual(object, old)
}
