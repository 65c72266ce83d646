package apiserver

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
)

// WriteWithStatus creates an object, or updates stored with it, and then writes its status if it has one that a
// subresource guards. It changes neither. onStatus says whether the result is that of the second write.
func (s Server) WriteWithStatus(ctx context.Context, object, stored map[string]any) (result Result, onStatus bool) {
	if stored == nil {
		result = s.Create(ctx, runtime.DeepCopyJSON(object))
	} else {
		result = s.Update(ctx, runtime.DeepCopyJSON(object), stored)
	}
	v, _ := s.VersionOf(object) // Without one, the write has failed.
	if result.Refused() || !v.HasStatus() || object["status"] == nil {
		return result, false
	}
	return s.UpdateStatus(ctx, runtime.DeepCopyJSON(object), result.Stored), true
}
