package schema

import (
	"math"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"

	"github.com/crdguard/crdguard/internal/core/pattern"
)

// ForUpstream changes a schema in place, so that the linked validators treat it as those of the release treat the
// original. It also gives patterns their lean form, so the validators' errors must go through pattern.AfterUpstream.
func (r Release) ForUpstream(s *apiextensions.JSONSchemaProps) {
	if s == nil {
		return
	}
	r.adaptKeywords(s)
	for name, property := range s.Properties {
		r.ForUpstream(&property)
		s.Properties[name] = property
	}
	for _, branches := range [][]apiextensions.JSONSchemaProps{s.AllOf, s.AnyOf, s.OneOf} {
		for i := range branches {
			r.ForUpstream(&branches[i])
		}
	}
	r.ForUpstream(s.Not)
	if s.Items != nil {
		r.ForUpstream(s.Items.Schema)
	}
	if s.AdditionalProperties != nil {
		r.ForUpstream(s.AdditionalProperties.Schema)
	}
}

func (r Release) adaptKeywords(s *apiextensions.JSONSchemaProps) {
	if s.Pattern != "" {
		s.Pattern = pattern.Lean(s.Pattern)
	}
	if !r.Has(StructuralExamples) {
		s.Example, s.ExternalDocs = nil, nil
	}
	if !r.Has(NameFormatsInDefaults) && slices.Contains([]string{"k8sshortname", "k8slongname"}, strings.ReplaceAll(s.Format, "-", "")) {
		s.Format = ""
	}
	if !r.Has(NumberRanges) && (s.Type == "integer" || s.Type == "number") {
		s.Format = ""
	}
	if !r.Has(NumberRanges) && s.Type == "integer" {
		s.Minimum, s.Maximum, s.MultipleOf = asInt64(s.Minimum), asInt64(s.Maximum), asInt64(s.MultipleOf)
		if s.Minimum != nil && *s.Minimum == math.MinInt64 {
			s.Minimum = nil // It allows every integer, and the linked validator would call it out of range.
		}
	}
}

// asInt64 converts a bound as a release without NumberRanges does to compare it with an integer. That drops a
// fraction, and can overflow.
func asInt64(bound *float64) *float64 {
	if bound == nil {
		return nil
	}
	return new(float64(int64(*bound)))
}
