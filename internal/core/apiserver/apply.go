package apiserver

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Outcome is what the API server makes of a manifest.
type Outcome struct {
	// Stored is the object as it reads back, less the metadata that a server assigns. If the write is
	// refused, it is the object that was validated.
	Stored map[string]any
	// Pruned lists the unknown fields, for which strict validation refuses the write.
	Pruned []fieldpath.Pointer
	// Errors are the API server's reasons to refuse the write.
	Errors field.ErrorList
}

// Apply creates an object, or updates old with it. Unlike Update it takes old as a user has it: an earlier manifest,
// or the output of kubectl get. It takes over object and leaves old unchanged.
func (s Server) Apply(ctx context.Context, object, old map[string]any) Outcome {
	s.onlyResponds = true
	var result Result
	if old == nil {
		result = s.Create(ctx, object)
	} else {
		result = s.updateFrom(ctx, object, old)
	}
	unstructured.RemoveNestedField(result.Object, "metadata", "generation")
	outcome := Outcome{Stored: result.Object, Pruned: result.Pruned, Errors: result.Errors}
	if result.Err != nil {
		outcome.Errors = field.ErrorList{field.InternalError(nil, result.Err)}
	}
	return outcome
}

func (s Server) updateFrom(ctx context.Context, object, old map[string]any) Result {
	old = runtime.DeepCopyJSON(old)
	if _, err := s.VersionOf(old); err != nil || s.CRD.ConvertsByWebhook() && s.Converter == nil {
		// The best guess at a conversion that is not known is that it changes nothing.
		old["apiVersion"] = object["apiVersion"]
	}
	v, err := s.VersionOf(old)
	if err != nil {
		return Result{Object: object, Err: err}
	}
	// A manifest got its version's defaults when it was written. What a server gave out has all that it will get.
	if (&unstructured.Unstructured{Object: old}).GetResourceVersion() == "" {
		v.Root().PruneStored(old)
		v.Root().ApplyDefaults(old)
	}
	stored, err := s.ToStorage(ctx, old)
	if err != nil {
		return Result{Object: object, Err: err}
	}
	return s.Update(ctx, object, stored)
}
