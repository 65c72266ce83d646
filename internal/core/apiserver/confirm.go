package apiserver

import (
	"context"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	servervalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// The functions in this file ask the API server's own validators about the violations that were found.

func (v *validation) embeddedErrors(ctx context.Context) field.ErrorList {
	return objectmeta.Validate(ctx, nil, v.object, &v.version.Root().Structural, false)
}

func (v *validation) listTypeErrors() field.ErrorList {
	return listtype.ValidateListSetsAndMaps(nil, &v.version.Root().Structural, v.object)
}

func (v *validation) ruleErrors(ctx context.Context, broken []schema.Violation) field.ErrorList {
	validator := ruleValidator(v.version.Tree(), broken)
	errs, _ := validator.Validate(ctx, nil, nil, v.object, v.oldSelf(), celrule.RequestCostLimit, cel.WithRatcheting(v.ratchet.correlation))
	return errs
}

// valueErrors runs the OpenAPI validator on the values that have violations, and on their ancestors. None of those
// is ratcheted, since the ancestors of a changed value have changed too.
func (v *validation) valueErrors(ctx context.Context, violations []schema.Violation) field.ErrorList {
	suspects := &suspect{}
	for _, broken := range violations {
		suspects.add(broken.At)
	}
	var at *field.Path
	value, constraints := any(v.object), openAPISchema(v.version.Tree())
	if v.statusOnly {
		status := constraints.Properties["status"]
		at, value, constraints, suspects = field.NewPath("status"), v.object["status"], &status, suspects.below["status"]
	}
	found := suspects.validate(ctx, constraints, "", value)
	errs := pattern.AfterUpstream(servervalidation.ValidateCustomResource(at, value, validated(found)))
	return slices.DeleteFunc(errs, func(err *field.Error) bool { return v.server.CRD.Release.Overlooks(err.Detail) })
}

// suspect is a value that has a violation at or below it.
type suspect struct {
	below map[string]*suspect
}

func (s *suspect) add(at []string) {
	for _, key := range at {
		if s.below == nil {
			s.below = map[string]*suspect{}
		}
		if s.below[key] == nil {
			s.below[key] = &suspect{}
		}
		s = s.below[key]
	}
}

// validate returns the OpenAPI validator's errors for a value and the suspects below it.
//
// That validator compares each error with all earlier ones, which is quadratic in the items of a list. So it is told
// of the errors of all items or fields as one, and they are put in that one's place afterwards.
func (s *suspect) validate(ctx context.Context, constraints *spec.Schema, path string, value any) []error {
	below := &errorsBelow{}
	validatorFor := func(key string, constraints *spec.Schema, path string) validate.ValueValidator {
		return validatorFunc(func(value any) *validate.Result {
			if s.below[key] == nil || ctx.Err() != nil {
				return nil
			}
			below.errs = append(below.errs, s.below[key].validate(ctx, constraints, path, value)...)
			return &validate.Result{Errors: []error{below}}
		})
	}
	option := func(o *validate.SchemaValidatorOptions) {
		o.NewValidatorForField = func(key string, constraints *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return validatorFor(key, constraints, path)
		}
		o.NewValidatorForIndex = func(i int, constraints *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return validatorFor(strconv.Itoa(i), constraints, path)
		}
	}
	errs := validate.NewSchemaValidator(constraints, nil, path, strfmt.Default, option).Validate(value).Errors
	if i := slices.Index(errs, error(below)); i >= 0 {
		errs = slices.Replace(errs, i, i+1, below.errs...)
	}
	return errs
}

// errorsBelow stands for the errors of all of a value's items or fields.
type errorsBelow struct{ errs []error }

func (*errorsBelow) Error() string { return "an item or field is invalid" }

// validatorFunc is a function in the form that the OpenAPI validator calls for an item or field.
type validatorFunc func(value any) *validate.Result

func (f validatorFunc) Validate(value any) *validate.Result { return f(value) }
func (validatorFunc) SetPath(string)                        {}
func (validatorFunc) Applies(any, reflect.Kind) bool        { return true }

// validated hands errors that are already known to the API server's code that turns them into field errors.
type validated []error

func (errs validated) Validate(any, ...servervalidation.ValidationOption) *validate.Result {
	return &validate.Result{Errors: errs}
}
