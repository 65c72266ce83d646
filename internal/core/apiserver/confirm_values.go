package apiserver

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	servervalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// embeddedErrors returns the API server's errors for embedded resources.
func (v *validation) embeddedErrors(ctx context.Context) field.ErrorList {
	errs := objectmeta.Validate(ctx, nil, v.object, &v.version.Root().Structural, false)
	for _, err := range errs {
		identifies := strings.HasSuffix(err.Field, ".apiVersion") || strings.HasSuffix(err.Field, ".kind")
		if identifies && err.Type == field.ErrorTypeRequired && !v.server.CRD.Release.Has(schema.BareRequired) {
			setDetail(err, "must not be empty")
		}
	}
	return errs
}

// listTypeErrors returns the API server's errors for duplicates in sets and in lists with keys.
func (v *validation) listTypeErrors() field.ErrorList {
	return listtype.ValidateListSetsAndMaps(nil, &v.version.Root().Structural, v.object)
}

// valueErrors runs the OpenAPI validator on the values that have violations, and on their ancestors. None of those
// is ratcheted, since the ancestors of a changed value have changed too.
func (v *validation) valueErrors(ctx context.Context, violations []schema.Violation) field.ErrorList {
	suspects := &suspect{}
	for i := range violations {
		suspects.add(&violations[i])
	}
	release := v.server.CRD.Release
	var at *field.Path
	value, constraints := any(v.object), validatorsOf(v.version.Tree()).openAPISchema()
	if v.statusOnly {
		value, constraints, suspects = v.object["status"], new(constraints.Properties["status"]), suspects.below["status"]
		if release.Has(schema.StatusPathPrefix) {
			at = field.NewPath("status")
		}
	}
	found := suspects.validate(ctx, constraints, "", value)
	errs := pattern.AfterUpstream(servervalidation.ValidateCustomResource(at, value, validated(found)))
	if !release.Has(schema.NumberRanges) {
		errs = slices.DeleteFunc(errs, func(err *field.Error) bool { return rangeError.MatchString(err.Detail) })
	}
	return errs
}

var rangeError = regexp.MustCompile(`^(Checked|MultipleOf|M..imum boundary) value must be of type`)

// suspect is a value that has a violation at or below it.
type suspect struct {
	violations []*schema.Violation
	below      map[string]*suspect
}

func (s *suspect) add(broken *schema.Violation) {
	for _, key := range broken.At {
		if s.below == nil {
			s.below = map[string]*suspect{}
		}
		if s.below[key] == nil {
			s.below[key] = &suspect{}
		}
		s = s.below[key]
	}
	s.violations = append(s.violations, broken)
}

// validate returns the OpenAPI validator's errors for a value and the suspects below it.
//
// That validator compares each error with all earlier ones, which is quadratic in the items of a list. So it is told
// of the errors of all items or fields as one, and they are put in that one's place afterwards.
func (s *suspect) validate(ctx context.Context, constraints *spec.Schema, path string, value any) []error {
	below := &belowError{}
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
	var errs []error
	if canFailOften(constraints, value) {
		constraints, errs = s.withoutJunctors(*constraints, path)
	}
	errs = append(errs, validate.NewSchemaValidator(constraints, nil, path, strfmt.Default, option).Validate(value).Errors...)
	if i := slices.Index(errs, error(below)); i >= 0 {
		errs = slices.Replace(errs, i, i+1, below.errs...)
	}
	return errs
}

// canFailOften reports whether a value can give thousands of errors where the OpenAPI validator takes no stand-in
// for those of items and fields: inside a junctor, or for keys that additionalProperties forbids.
func canFailOften(constraints *spec.Schema, value any) bool {
	const many = 1000
	forbidsKeys := constraints.AdditionalProperties != nil && !constraints.AdditionalProperties.Allows
	return (forbidsKeys || slices.ContainsFunc(junctorBranches(constraints), readsItems)) && jsonvalue.Count(value) > many
}

func junctorBranches(constraints *spec.Schema) []spec.Schema {
	branches := slices.Concat(constraints.AllOf, constraints.AnyOf, constraints.OneOf)
	if constraints.Not != nil {
		branches = append(branches, *constraints.Not)
	}
	return branches
}

func readsItems(branch spec.Schema) bool {
	return branch.Items != nil || slices.ContainsFunc(slices.AppendSeq(junctorBranches(&branch), maps.Values(branch.Properties)), readsItems)
}

// withoutJunctors takes out the constraints that can fail often, and returns an error for each violation of them.
func (s *suspect) withoutJunctors(constraints spec.Schema, path string) (*spec.Schema, []error) {
	constraints.AllOf, constraints.AnyOf, constraints.OneOf, constraints.Not = nil, nil, nil, nil
	if open := constraints.AdditionalProperties; open != nil && !open.Allows {
		constraints.AdditionalProperties = nil
	}
	var errs []error
	for _, broken := range s.violations {
		switch broken.Keyword {
		case "allOf", "anyOf", "oneOf", "not":
			errs = append(errs, fmt.Errorf("%q %s", path, broken.Reason()))
		case "additionalProperties":
			errs = append(errs, openapierrors.PropertyNotAllowed(path, "body", broken.Key))
		}
	}
	return &constraints, errs
}

// belowError stands for the errors of all of a value's items or fields.
type belowError struct{ errs []error }

func (*belowError) Error() string { return "an item or field is invalid" }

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
