package apiserver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// validate returns the API server's errors for a decoded object. The walkers of this package prove most
// objects valid; the API server's own validators judge the rest.
func validate(v *schema.Version, object, old map[string]any, meta *metav1.ObjectMeta) field.ErrorList {
	object = named(v, object, meta)
	errs := metavalidation.ValidateObjectMeta(meta, v.CRD.Namespaced(), metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	errs = append(errs, ScaleErrors(v, object)...)

	root := v.Root()
	var previous any
	var correlation *common.CorrelatedObject
	if old != nil {
		previous = old
		correlation = common.NewCorrelatedObject(object, old, &model.Structural{Structural: &root.Structural})
	}
	if !root.Allows(object) {
		errs = append(errs, schemaErrors(v.Tree(), object, old, correlation)...)
	}
	if !slices.ContainsFunc(errs, stopsRules) {
		if tripped := new(celrule.Runner).Run(root, object, previous); len(tripped) > 0 {
			ruleErrs, _ := ruleValidator(v.Tree(), tripped).Validate(context.Background(), nil, nil, object, previous, celrule.RequestCostLimit, cel.WithRatcheting(correlation))
			errs = append(errs, ruleErrs...)
		}
	}
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Field, b.Field) })
	return errs
}

// named completes meta with what a client and the server supply, and returns the object as it is validated.
func named(v *schema.Version, object map[string]any, meta *metav1.ObjectMeta) map[string]any {
	if v.CRD.Namespaced() && meta.Namespace == "" {
		meta.Namespace = metav1.NamespaceDefault
	}
	// The server resets these, so a copy from kubectl get is judged like the manifest.
	meta.Generation, meta.ManagedFields = 0, nil
	if meta.Name != "" || meta.GenerateName == "" {
		return object
	}
	meta.Name = meta.GenerateName[:min(len(meta.GenerateName), names.MaxGeneratedNameLength)] + "xxxxx"
	object = maps.Clone(object)
	object["metadata"] = map[string]any{"name": meta.Name, "generateName": meta.GenerateName}
	return object
}

// stopsRules reports whether the API server runs no rule after this error.
func stopsRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

func schemaErrors(t *schema.Tree, object, old map[string]any, correlation *common.CorrelatedObject) field.ErrorList {
	s := &t.Root().Structural
	var errs field.ErrorList
	if old == nil {
		errs = validation.ValidateCustomResource(nil, object, schemaValidator(t))
	} else {
		errs = validation.ValidateCustomResourceUpdate(nil, object, old, schemaValidator(t), validation.WithRatcheting(correlation))
	}
	errs = slices.DeleteFunc(errs, func(err *field.Error) bool { return t.Root().Release().Overlooks(err.Detail) })
	errs = append(errs, objectmeta.Validate(context.Background(), nil, object, s, false)...)
	if len(listtype.ValidateListSetsAndMaps(nil, s, old)) == 0 {
		errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s, object)...)
	}
	return errs
}

// ScaleErrors returns what the API server objects to in the fields of the scale subresource.
func ScaleErrors(v *schema.Version, object map[string]any) field.ErrorList {
	scale := v.Scale()
	if scale == nil {
		return nil
	}
	var errs field.ErrorList
	refuse := func(path string, err error) {
		if err != nil {
			errs = append(errs, field.Invalid(field.NewPath(strings.TrimPrefix(path, ".")), field.OmitValueType{}, err.Error()))
		}
	}
	for _, path := range []string{scale.SpecReplicasPath, scale.StatusReplicasPath} {
		replicas, _, err := unstructured.NestedInt64(object, schema.ScalePath(path)...)
		if err == nil && (replicas < 0 || replicas > math.MaxInt32) {
			err = errors.New("the replicas of the scale subresource must be between 0 and 2147483647")
		}
		refuse(path, err)
	}
	if path := scale.LabelSelectorPath; path != nil {
		_, _, err := unstructured.NestedString(object, schema.ScalePath(*path)...)
		refuse(*path, err)
	}
	return errs
}
