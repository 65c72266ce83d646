// Package apiserver does to a custom resource what the API server does.
package apiserver

import (
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Outcome is what the API server makes of a write.
type Outcome struct {
	// Stored is the object as it reads back, less the metadata that a server assigns. If the write is
	// refused, it is the object that was validated.
	Stored map[string]any
	// Pruned lists the unknown fields, for which strict validation refuses the write.
	Pruned []fieldpath.Pointer
	// Errors are the API server's reasons to refuse the write.
	Errors field.ErrorList
}

// Write puts a create, or an update of old, through the API server's steps. It changes object and not old.
func Write(v *schema.Version, object, old map[string]any) Outcome {
	out := Outcome{Stored: object}
	meta := decode(v, &out)
	if len(out.Errors) > 0 {
		return out
	}
	if old != nil {
		old = runtime.DeepCopyJSON(old)
		Convert(v, old)
		v.Root().ApplyDefaults(old)
	}
	if v.HasStatus() {
		delete(object, "status")
		if status, found := old["status"]; found {
			object["status"] = runtime.DeepCopyJSONValue(status)
		}
	}
	if out.Errors = validate(v, object, old, meta); len(out.Errors) == 0 {
		Store(v, object, v)
	}
	return out
}

// decode prunes, coerces and defaults the object, and returns its metadata.
func decode(v *schema.Version, out *Outcome) *metav1.ObjectMeta {
	object := out.Stored
	meta, found, unknown, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if !found && err == nil {
		meta = &metav1.ObjectMeta{}
	}
	for _, path := range unknown {
		out.Pruned = append(out.Pruned, fieldpath.Resolve(object, path))
	}
	if err == nil {
		if !v.CRD.Namespaced() {
			meta.Namespace = ""
		}
		err = objectmeta.SetObjectMeta(object, meta)
	}
	if err != nil {
		out.Errors = field.ErrorList{field.Invalid(field.NewPath("metadata"), field.OmitValueType{}, err.Error())}
		return nil
	}
	pruned, malformed := v.Root().Prune(object)
	out.Pruned = append(out.Pruned, pruned...)
	if malformed != nil {
		out.Errors = field.ErrorList{malformed}
	}
	v.Root().ApplyDefaults(object)
	return meta
}
