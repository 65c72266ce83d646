package validation

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// plainlyAccepted proves most CRDs acceptable several times as fast as the API server's validation, which
// spends its time on compiling rules and on copying plain fields. The rules are compiled here, once for all
// checks, and the server's code judges what is left without both.
// On any doubt the answer is false, and the server's code judges the whole.
// The cost of rules, and functions that a release lacks, are left to the checks of package rules.
func plainlyAccepted(c, stored *schema.CRD) bool {
	return len(askServer(c, stored, skeleton)) == 0 &&
		!slices.ContainsFunc(schema.DistinctSchemas(c.Versions), func(v *schema.Version) bool { return !rulesPlainlyValid(v) })
}

func rulesPlainlyValid(v *schema.Version) bool {
	// The other checks compile from the first rule on. At admission they run meanwhile, and so do half the work.
	for _, r := range slices.Backward(v.Rules()) {
		if isDoubtful(r) {
			return false
		}
	}
	trial := celrule.Runner{Exact: true}
	for _, n := range v.Root().Walk() {
		if value := n.Default.Object; value != nil && n.RunsRules() && !n.InMap() {
			if n.InObjectMeta() || trial.Counted > celrule.CallCostLimit || len(trial.Run(n, value, value))+len(trial.Run(n, value, nil)) > 0 {
				return false
			}
		}
	}
	return true
}

var reasons = []apiextensionsv1.FieldValueErrorReason{
	apiextensionsv1.FieldValueInvalid, apiextensionsv1.FieldValueForbidden, apiextensionsv1.FieldValueRequired, apiextensionsv1.FieldValueDuplicate,
}

func isDoubtful(r *schema.Rule) bool {
	multiline := func(s string) bool { return strings.ContainsAny(strings.TrimSpace(s), "\r\n") }
	test := celrule.Test(r)
	if test.Err != nil || celrule.Message(r) != nil && celrule.Message(r).Err != nil ||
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
