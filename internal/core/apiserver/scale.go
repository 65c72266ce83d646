package apiserver

import (
	"context"
	"errors"
	"fmt"
	"math"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// Scale is what the scale subresource shows of an object.
type Scale struct {
	SpecReplicas, StatusReplicas int32
	Selector                     string
}

// ErrNoReplicas is why the scale of an object with no value at specReplicasPath cannot be read. It can be written.
var ErrNoReplicas = errors.New("the spec replicas field does not exist")

// ReadScale reads a stored object through a version's scale subresource. The error may quote the object.
func (s Server) ReadScale(ctx context.Context, stored map[string]any, v *schema.Version) (Scale, error) {
	if v.Scale() == nil {
		return Scale{}, ErrNoSuchSubresource
	}
	object, err := s.Read(ctx, stored, v)
	if err != nil {
		return Scale{}, err
	}
	scale, hasReplicas, err := scaleOf(v.Scale(), object)
	if err == nil && !hasReplicas {
		err = ErrNoReplicas
	}
	return scale, err
}

// UpdateScale sets a stored object's replicas through a version's scale subresource. The result's Object is the
// whole object and not its scale. No request of the kind is decoded, so the version's defaults are not applied.
func (s Server) UpdateScale(ctx context.Context, stored map[string]any, v *schema.Version, replicas int32) Result {
	w := &write{server: s, version: v, result: Result{Stored: stored}}
	if v.Scale() == nil {
		return w.fail(ErrNoSuchSubresource)
	}
	var err error
	w.old, err = s.Read(ctx, stored, v)
	if err != nil {
		return w.fail(err)
	}
	if _, _, err := scaleOf(v.Scale(), w.old); err != nil {
		return w.fail(err)
	}
	w.object = runtime.DeepCopyJSON(w.old)
	if err := unstructured.SetNestedField(w.object, int64(replicas), schema.ScalePath(v.Scale().SpecReplicasPath)...); err != nil {
		return w.fail(err)
	}
	w.meta, _, err = decodeMetadata(w.object)
	if err != nil {
		return w.fail(err)
	}
	w.updateMetadata()
	return w.finish(ctx)
}

func scaleOf(paths *apiextensionsv1.CustomResourceSubresourceScale, object map[string]any) (scale Scale, hasReplicas bool, err error) {
	spec, hasReplicas, specErr := unstructured.NestedInt64(object, schema.ScalePath(paths.SpecReplicasPath)...)
	status, _, statusErr := unstructured.NestedInt64(object, schema.ScalePath(paths.StatusReplicasPath)...)
	scale = Scale{SpecReplicas: int32(spec), StatusReplicas: int32(status)}
	if paths.LabelSelectorPath != nil && *paths.LabelSelectorPath != "" {
		scale.Selector, _, err = unstructured.NestedString(object, schema.ScalePath(*paths.LabelSelectorPath)...)
	}
	return scale, hasReplicas, errors.Join(specErr, statusErr, err)
}

// scaleErrors returns what is wrong with the fields that the scale subresource shows. None of it is ratcheted.
func scaleErrors(v *schema.Version, object map[string]any, statusOnly bool) field.ErrorList {
	paths := v.Scale()
	if paths == nil {
		return nil
	}
	var errs field.ErrorList
	if !statusOnly {
		errs = replicasErrors(object, paths.SpecReplicasPath)
	}
	errs = append(errs, replicasErrors(object, paths.StatusReplicasPath)...)
	if paths.LabelSelectorPath != nil {
		selector, _, err := unstructured.NestedString(object, schema.ScalePath(*paths.LabelSelectorPath)...)
		if err != nil {
			errs = append(errs, field.Invalid(field.NewPath(*paths.LabelSelectorPath), selector, err.Error()))
		}
	}
	return errs
}

func replicasErrors(object map[string]any, path string) field.ErrorList {
	replicas, _, err := unstructured.NestedInt64(object, schema.ScalePath(path)...)
	var detail string
	switch {
	case err != nil:
		detail = err.Error()
	case replicas < 0:
		detail = "should be a non-negative integer"
	case replicas > math.MaxInt32:
		detail = fmt.Sprintf("should be less than or equal to %d", math.MaxInt32)
	default:
		return nil
	}
	return field.ErrorList{field.Invalid(field.NewPath(path), replicas, detail)}
}
