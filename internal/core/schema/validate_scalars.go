package schema

import (
	"math"
	"slices"
	"unicode/utf8"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"k8s.io/utils/lru"

	"github.com/crdguard/crdguard/internal/core/pattern"
)

// KnowsFormat reports whether the release validates a format on a type.
func (r Release) KnowsFormat(typeName, format string) bool {
	key := formatKey{r, typeName, format}
	known, found := formats.Get(key)
	if !found {
		s := &spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{typeName}, Format: format}}
		known = len(validation.GetUnrecognizedFormats(s, r.Compatibility())) == 0
		formats.Add(key, known)
	}
	return known == true
}

type formatKey struct {
	release          Release
	typeName, format string
}

var formats = lru.New(64)

func (c constraint) hasStringFormat() bool {
	return c.Format != "" && (c.typeName == "" || c.typeName == "string") && c.release.KnowsFormat("string", c.Format)
}

func (c constraint) checkString(s string, report reportFunc) {
	if c.MinLength != nil || c.MaxLength != nil {
		checkSize(utf8.RuneCountInString(s), c.MinLength, c.MaxLength, "minLength", "maxLength", report)
	}
	if c.Pattern != "" && !pattern.Matches(c.Pattern, s) {
		report("pattern", "")
	}
	if c.hasStringFormat() && !strfmt.Default.Validates(c.Format, s) {
		report("format", "")
	}
}

// checkNumber compares small whole numbers itself, and asks the API server's validator about all others.
func (c constraint) checkNumber(number any, report reportFunc) {
	whole, isWhole := number.(int64)
	v := float64(whole)
	if isWhole && c.MultipleOf == nil && isSmall(&v) && isSmall(c.Minimum) && isSmall(c.Maximum) {
		if c.Minimum != nil && (v < *c.Minimum || c.ExclusiveMinimum && v == *c.Minimum) {
			report("minimum", "")
		} else if c.Maximum != nil && (v > *c.Maximum || c.ExclusiveMaximum && v == *c.Maximum) {
			report("maximum", "")
		}
		return
	}
	numeric := spec.SchemaProps{
		Minimum: c.Minimum, ExclusiveMinimum: c.ExclusiveMinimum, Maximum: c.Maximum, ExclusiveMaximum: c.ExclusiveMaximum,
		MultipleOf: c.MultipleOf,
	}
	if c.release.Has(NumberRanges) && (c.typeName == "integer" || c.typeName == "number") {
		numeric.Type, numeric.Format = []string{c.typeName}, c.Format
	}
	for _, err := range askValidator(numeric, number) {
		if keyword := numberKeyword(err); keyword != "" {
			report(keyword, "")
		}
	}
}

func isSmall(number *float64) bool {
	return number == nil || math.Abs(*number) <= math.MaxInt32 && *number == math.Trunc(*number)
}

func numberKeyword(err error) string {
	if coded, ok := err.(openapierrors.Error); ok { //nolint:errorlint // The validator wraps nothing.
		switch coded.Code() {
		case openapierrors.MinFailCode:
			return "minimum"
		case openapierrors.MaxFailCode:
			return "maximum"
		case openapierrors.InvalidTypeCode:
			return "" // hasType has said so.
		default:
			return "multipleOf"
		}
	}
	return "format"
}

func inEnum(enum []structuralschema.JSON, value any) bool {
	if s, ok := value.(string); ok {
		return slices.ContainsFunc(enum, func(allowed structuralschema.JSON) bool { return allowed.Object == s })
	}
	return len(askValidator(spec.SchemaProps{Enum: EnumValues(enum)}, value)) == 0
}

// EnumValues unwraps an enum.
func EnumValues(enum []structuralschema.JSON) []any {
	values := make([]any, len(enum))
	for i, allowed := range enum {
		values[i] = allowed.Object
	}
	return values
}

func askValidator(constraints spec.SchemaProps, value any) []error {
	return validate.NewSchemaValidator(&spec.Schema{SchemaProps: constraints}, nil, "", strfmt.Default).Validate(value).Errors
}

// BoundOutOfRange returns the first numeric bound that does not fit the node's type and format, if any.
func (n *Node) BoundOutOfRange() (keyword string, bound float64) {
	if n.Type != "integer" && n.Type != "number" {
		return "", 0
	}
	format := n.Limits.Format
	if !NewestRelease.KnowsFormat(n.Type, format) {
		format = ""
	}
	for i, limit := range []*float64{n.Limits.Minimum, n.Limits.Maximum, n.Limits.MultipleOf} {
		if !isSmall(limit) && validate.IsValueValidAgainstRange(*limit, n.Type, format, "", "") != nil {
			return []string{"minimum", "maximum", "multipleOf"}[i], *limit
		}
	}
	return "", 0
}
