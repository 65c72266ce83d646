package validation

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"

	"github.com/crdguard/crdguard/pkg/crd"
)

// plainlyAccepted proves most CRDs acceptable several times as fast as the API server's validation, which
// spends its time on compiling rules. The rules are compiled here, once for all checks, and the server's
// code judges the rest. On any doubt the answer is false, and the server's code judges the whole.
// The cost of rules, and functions that a release lacks, are left to the checks of package rules.
func plainlyAccepted(c, stored *crd.CRD) bool {
	for _, v := range crd.DistinctSchemas(c.Versions) {
		if v.Internal() == nil || len(v.Rules()) > 0 && !(v.Structural() && rulesPlainlyValid(v)) {
			return false
		}
	}
	return len(askServer(c, stored, withoutRules)) == 0
}

func rulesPlainlyValid(v *crd.Version) bool {
	if slices.ContainsFunc(v.Rules(), isDoubtful) {
		return false
	}
	var trial crd.Trial
	for _, n := range v.Root().Walk() {
		if value := n.Default.Object; value != nil && n.RunsRules() && !n.InMap() {
			if n.InObjectMeta() || trial.Counted > crd.CallCostLimit || len(trial.Run(n, value, value))+len(trial.Run(n, value, nil)) > 0 {
				return false
			}
		}
	}
	return true
}

var reasons = []apiextensionsv1.FieldValueErrorReason{
	apiextensionsv1.FieldValueInvalid, apiextensionsv1.FieldValueForbidden, apiextensionsv1.FieldValueRequired, apiextensionsv1.FieldValueDuplicate,
}

func isDoubtful(r *crd.Rule) bool {
	multiline := func(s string) bool { return strings.ContainsAny(strings.TrimSpace(s), "\r\n") }
	test := r.Test()
	if test.Err != nil || r.MessageBuilder() != nil && r.MessageBuilder().Err != nil ||
		test.UsesOldSelf && !r.Node.Correlatable() || !test.UsesOldSelf && r.OptionalOldSelf != nil ||
		strings.TrimSpace(r.Message) == "" && (r.Message != "" || multiline(r.Rule)) || multiline(r.Message) ||
		r.Reason != nil && !slices.Contains(reasons, *r.Reason) {
		return true
	}
	if r.FieldPath == "" {
		return false
	}
	_, _, err := cel.ValidFieldPath(r.FieldPath, &r.Node.Structural)
	return err != nil || strings.ContainsAny(r.FieldPath, "\r\n")
}

var errUnusableSchema = errors.New("a schema is missing or unusable")

// withoutRules converts a CRD for the API server's validation, from the schemas that are already converted.
func withoutRules(c *crd.CRD) (*apiextensions.CustomResourceDefinition, error) {
	shell := *c.Definition
	shell.Spec.Versions = slices.Clone(shell.Spec.Versions)
	for i := range shell.Spec.Versions {
		shell.Spec.Versions[i].Schema = nil
	}
	internal, err := toInternal(&shell)
	if err != nil {
		return nil, err
	}
	for i, v := range c.Versions {
		source := v.Internal()
		if source == nil {
			return nil, errUnusableSchema
		}
		if v.HasEmbedded() {
			source = source.DeepCopy() // The validation coerces the metadata in defaults in place.
		}
		schema := &apiextensions.CustomResourceValidation{OpenAPIV3Schema: stripRules(*source, v.Root())}
		if len(crd.DistinctSchemas(c.Versions)) == 1 {
			internal.Spec.Validation = schema
			break
		}
		internal.Spec.Versions[i].Schema = schema
	}
	return internal, nil
}

// stripRules copies only the parts of a schema that lead to rules.
func stripRules(s apiextensions.JSONSchemaProps, n *crd.Node) *apiextensions.JSONSchemaProps {
	s.XValidations = nil
	if slices.ContainsFunc(n.Children, (*crd.Node).RunsRules) {
		s.Properties = maps.Clone(s.Properties)
	}
	for _, child := range n.Children {
		if child.RunsRules() {
			s.Properties[child.Name] = *stripRules(s.Properties[child.Name], child)
		}
	}
	if n.Item != nil && n.Item.RunsRules() {
		s.Items = &apiextensions.JSONSchemaPropsOrArray{Schema: stripRules(*s.Items.Schema, n.Item)}
	}
	if n.MapValue != nil && n.MapValue.RunsRules() {
		s.AdditionalProperties = &apiextensions.JSONSchemaPropsOrBool{Allows: true, Schema: stripRules(*s.AdditionalProperties.Schema, n.MapValue)}
	}
	return &s
}
