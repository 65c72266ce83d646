// Package apiserver does to a custom resource what the API server does: read, create, update, and the status and
// scale subresources, with pruning, defaulting, conversion, validation and ratcheting each in its place.
//
// Three forms of an object matter. A request is pruned and defaulted by its own version. What etcd holds was
// converted to the storage version of that time and pruned by it. A read prunes and defaults by the version that the
// object is stored in, and then converts and prunes without defaulting. So oldSelf can lack a default that self has.
package apiserver

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Converter stands for a CRD's conversion webhook.
type Converter interface {
	// Convert returns the object in another version. It may change the object that it is given.
	Convert(ctx context.Context, object map[string]any, to *schema.Version) (map[string]any, error)
}

// The reasons why the API server cannot carry out a request, whether or not the object is valid.
var (
	ErrNoSuchVersion     = errors.New("the CRD has no such version")
	ErrNoSuchSubresource = errors.New("the version has no such subresource")
	ErrUnknownConversion = errors.New("what the conversion webhook does is not known")
)

// Server serves one CRD. It holds no objects: each call is given what etcd holds, as stored, which it never changes.
// That is in the version of its apiVersion, which need not be the storage version.
//
// A write takes over the object that it is given, and goes through the version of that object's apiVersion. Whether
// the version is served is for the caller to ask. A Server is safe for concurrent use unless it has Rules.
type Server struct {
	CRD *schema.CRD
	// Converter is used if the CRD converts by webhook. If it is nil, an object is stored in the version that it was
	// written in, and reading it in another gives ErrUnknownConversion.
	Converter Converter
	// Unconfirmed lets Violations alone refuse a write, which is faster and leaves Errors empty.
	Unconfirmed bool
	// FewErrors confirms only the first violation of each constraint, however many items of a list break it.
	FewErrors bool
	// Shared saves copies for a caller that changes nothing. A write then leaves its object unchanged too, and the
	// result may share values with that and with stored.
	Shared bool
	// Rules, if set, runs the CEL rules, so that a search can choose among them and count their cost.
	Rules *celrule.Runner

	// onlyResponds is set if a result's Stored is not used, so that its Object need not be a copy.
	onlyResponds bool
}

// Result is what the API server makes of a write.
type Result struct {
	// Object is the response. If the write is refused, it is the object that was validated.
	// It has a generation, but no UID, timestamp, resourceVersion or name that the server would choose.
	Object map[string]any
	// Stored is what etcd then holds. If the write is refused, it is the stored object that was passed in, or nil.
	Stored map[string]any
	// Pruned lists the request's unknown fields, for which strict validation would refuse it.
	Pruned []fieldpath.Pointer
	// Violations refuse the write. Those that ratcheting forgives are left out.
	Violations []schema.Violation
	// Errors are the same faults in the API server's words and order.
	Errors field.ErrorList
	// Err says why the write failed for a reason other than validation: a conversion that failed or is not known, a
	// version or subresource that does not exist, or the end of the context.
	Err error
}

// Refused reports whether the write did not take place.
func (r Result) Refused() bool { return r.Err != nil || len(r.Violations) > 0 }

// Read returns a stored object as a client gets it through a version.
func (s Server) Read(ctx context.Context, stored map[string]any, v *schema.Version) (map[string]any, error) {
	storedAs, err := s.VersionOf(stored)
	if err != nil {
		return nil, err
	}
	object := runtime.DeepCopyJSON(stored)
	storedAs.Root().PruneStored(object)
	storedAs.Root().ApplyDefaults(object)
	if storedAs == v && v.Tree().DefaultsMayBePruned() {
		v.Root().PruneStored(object)
	}
	return s.Convert(ctx, object, v)
}

// Convert takes over an object and returns it in another version, pruned by that version and not defaulted.
// An object that is in that version already is returned as it is.
func (s Server) Convert(ctx context.Context, object map[string]any, to *schema.Version) (map[string]any, error) {
	from, err := s.VersionOf(object)
	switch {
	case err != nil:
		return nil, err
	case from == to:
		return object, nil
	case !s.CRD.ConvertsByWebhook():
		object["apiVersion"] = to.APIVersion()
	case s.Converter == nil:
		return nil, ErrUnknownConversion
	default:
		object, err = s.Converter.Convert(ctx, object, to)
		if err != nil {
			return nil, fmt.Errorf("converting from %s to %s: %w", from.Name, to.Name, err)
		}
	}
	to.Root().PruneStored(object)
	return object, nil
}

// ToStorage takes over an object and returns it as etcd would hold it. It neither defaults nor validates.
func (s Server) ToStorage(ctx context.Context, object map[string]any) (map[string]any, error) {
	storage := s.CRD.Storage()
	if storage == nil || s.CRD.ConvertsByWebhook() && s.Converter == nil {
		return object, nil
	}
	return s.Convert(ctx, object, storage)
}

// VersionOf returns the version that an object's apiVersion names, or an error that wraps ErrNoSuchVersion.
func (s Server) VersionOf(object map[string]any) (*schema.Version, error) {
	apiVersion, _ := object["apiVersion"].(string)
	_, name, _ := strings.Cut(apiVersion, "/")
	v := s.CRD.Version(name)
	if v == nil {
		return nil, fmt.Errorf("%w: %q", ErrNoSuchVersion, name)
	}
	return v, nil
}
