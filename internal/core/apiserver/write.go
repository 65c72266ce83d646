package apiserver

import (
	"context"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// write is one request on its way through the API server.
type write struct {
	server  Server
	version *schema.Version
	// statusOnly marks a write through the status subresource.
	statusOnly bool

	// object is the request, and old the stored object as read through the request's version, which must not be
	// changed. A create has no old.
	object, old map[string]any
	// meta is the object's metadata without managedFields.
	meta *metav1.ObjectMeta
	// metaErrors is what is wrong with the metadata.
	metaErrors field.ErrorList

	result Result
}

// Create creates an object.
func (s Server) Create(ctx context.Context, object map[string]any) Result {
	w := s.receive(ctx, object, nil)
	if w.result.Refused() {
		return w.result
	}
	if w.version.HasStatus() {
		delete(w.object, "status")
	}
	w.createMetadata()
	return w.finish(ctx)
}

// Update replaces a stored object. The client is taken to know the current resourceVersion.
func (s Server) Update(ctx context.Context, object, stored map[string]any) Result {
	w := s.receive(ctx, object, stored)
	if w.result.Refused() {
		return w.result
	}
	if w.version.HasStatus() {
		w.takeStatus(w.old)
	}
	w.updateMetadata()
	return w.finish(ctx)
}

// UpdateStatus replaces a stored object's status through the status subresource, and ignores the rest of the request.
func (s Server) UpdateStatus(ctx context.Context, object, stored map[string]any) Result {
	w := s.receive(ctx, object, stored)
	if w.result.Refused() {
		return w.result
	}
	if !w.version.HasStatus() {
		return w.fail(ErrNoSuchSubresource)
	}
	w.statusOnly = true
	request := w.object
	w.object = s.copyOf(w.old, false)
	w.takeStatus(request)
	return w.finish(ctx)
}

// receive decodes a request, and reads the stored object, if there is one, through the request's version.
func (s Server) receive(ctx context.Context, object, stored map[string]any) *write {
	w := &write{server: s, object: object, result: Result{Object: object, Stored: stored}}
	w.version, w.result.Err = s.VersionOf(object)
	if w.result.Err == nil && stored != nil {
		w.old, w.result.Err = s.ReadShared(ctx, stored, w.version)
	}
	if w.result.Err != nil {
		return w
	}
	if s.Shared {
		w.object = s.copyOf(object, w.version.HasEmbedded() || w.version.Root().EffectOn(object) != schema.LeavesAlone)
	}
	w.decode()
	return w
}

// decode prunes, coerces and defaults the request.
func (w *write) decode() {
	meta, unknown, err := decodeMetadata(w.object)
	if err != nil {
		w.refuseMalformed(schema.MetadataKeyword, field.Invalid(metadataPath, field.OmitValueType{}, err.Error()))
		return
	}
	w.meta = meta
	for _, path := range unknown {
		w.result.Pruned = append(w.result.Pruned, fieldpath.Resolve(w.object, path))
	}
	pruned, malformed := w.version.Root().Prune(w.object)
	w.result.Pruned = append(w.result.Pruned, pruned...)
	if malformed != nil {
		w.refuseMalformed(schema.EmbeddedKeyword, malformed)
		return
	}
	w.version.Root().ApplyDefaults(w.object)
}

// refuseMalformed refuses a request that cannot be decoded, and so is never validated.
func (w *write) refuseMalformed(keyword string, err *field.Error) {
	w.result.Violations = w.violationsFor(keyword, field.ErrorList{err})
	if !w.server.Unconfirmed {
		w.result.Errors = field.ErrorList{err}
	}
}

// finish validates the object, stores it, and reads it back for the response.
func (w *write) finish(ctx context.Context) Result {
	w.result.Object = w.object
	w.result.Violations, w.result.Errors = w.validate(ctx)
	if err := ctx.Err(); err != nil {
		w.result.Violations, w.result.Errors = nil, nil
		return w.fail(err)
	}
	if w.result.Refused() {
		return w.result
	}
	read := w.server.Read
	if w.server.Shared {
		read, w.object = w.server.ReadShared, w.server.copyOf(w.object, w.storingMayChangeValues())
	}
	if w.server.onlyResponds {
		read = w.server.ReadShared
	}
	stored, err := w.server.ToStorage(ctx, w.object)
	if err != nil {
		return w.fail(err)
	}
	w.result.Stored = stored
	response, err := read(ctx, stored, w.version)
	if err != nil {
		return w.fail(err)
	}
	w.result.Object = response
	return w.result
}

func (w *write) fail(err error) Result {
	w.result.Err = err
	return w.result
}

// takeStatus gives the object the status of another, or none if that has none.
func (w *write) takeStatus(from map[string]any) {
	delete(w.object, "status")
	if status, found := from["status"]; found {
		maps.Copy(w.object, w.server.copyOf(map[string]any{"status": status}, false))
	}
}

// copyOf returns an object whose own keys can be changed. If the server is Shared, the values at those keys are
// copied only if they will be changed too.
func (s Server) copyOf(object map[string]any, changesValues bool) map[string]any {
	if s.Shared && !changesValues {
		return maps.Clone(object)
	}
	return runtime.DeepCopyJSON(object)
}

// storingMayChangeValues reports whether the conversion to the storage version may change more than apiVersion.
func (w *write) storingMayChangeValues() bool {
	storage := w.server.CRD.Storage()
	if storage == nil || storage == w.version {
		return false
	}
	return w.server.CRD.ConvertsByWebhook() || storage.HasEmbedded() || storage.Root().EffectOn(w.object) == schema.MayPrune
}
