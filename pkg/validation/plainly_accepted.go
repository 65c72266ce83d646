package validation

import (
	"context"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// plainlyAccepted proves most CRDs acceptable several times as fast as the API server's validation, which
// spends its time on compiling rules and on copying plain fields. The rules are compiled here, once for all
// checks, and the server's code validates what is left without both.
//
// It is an allow-list: a keyword, a key of a rule, or a place for one that is not named here makes the answer false,
// and the server's code then validates the whole. The cost of rules, and functions that a release lacks, are left to
// the checks of package rules.
func plainlyAccepted(ctx context.Context, c, stored *schema.CRD) bool {
	if len(askServer(ctx, c, stored, skeleton)) > 0 {
		return false
	}
	for _, v := range schema.DistinctSchemas(c.Versions) {
		// The other checks compile from the first rule on. At admission they run meanwhile, and so do half the work.
		for _, r := range slices.Backward(v.Rules()) {
			if ctx.Err() != nil || !isPlainPlace(r.Node) || !hasPlainKeys(r) {
				return false
			}
		}
		if !defaultsMeetRules(ctx, v) {
			return false
		}
	}
	return true
}

// isPlainPlace reports whether a node is an ordinary field, of which CEL knows the type as it does of all above it.
func isPlainPlace(n *schema.Node) bool {
	return n.Nearest(func(m *schema.Node) bool { return m.IsObjectMeta() || !hasCELType(m) }) == nil
}

func hasCELType(n *schema.Node) bool {
	if element := n.Element(); element != nil {
		return n.Type != "" && hasCELType(element)
	}
	return n.Type != "" || n.XIntOrString
}

var plainReasons = []apiextensionsv1.FieldValueErrorReason{
	apiextensionsv1.FieldValueInvalid, apiextensionsv1.FieldValueForbidden, apiextensionsv1.FieldValueRequired, apiextensionsv1.FieldValueDuplicate,
}

// hasPlainKeys clears each key of a rule whose value is known to be accepted, and reports whether none is left.
func hasPlainKeys(r *schema.Rule) bool {
	rest, test := r.ValidationRule, celrule.Test(r)
	if isOneLine(r.Message) {
		rest.Message = ""
	}
	if test.Err == nil && (isOneLine(r.Rule) || r.Message != "") && (!test.UsesOldSelf || r.Node.Correlatable()) {
		rest.Rule = ""
	}
	if message := celrule.Message(r); message != nil && message.Err == nil {
		rest.MessageExpression = ""
	}
	if test.UsesOldSelf {
		rest.OptionalOldSelf = nil
	}
	if r.Reason != nil && slices.Contains(plainReasons, *r.Reason) {
		rest.Reason = nil
	}
	if r.FieldPath != "" && !strings.ContainsAny(r.FieldPath, "\r\n") {
		if _, _, err := cel.ValidFieldPath(r.FieldPath, &r.Node.Structural); err == nil {
			rest.FieldPath = ""
		}
	}
	return test.Err == nil && reflect.ValueOf(rest).IsZero()
}

func isOneLine(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && !strings.ContainsAny(text, "\r\n")
}

// defaultsMeetRules runs the rules on each default as the API server does: as an update of itself, and as a create.
// It is false where they come near the budget that all defaults share.
func defaultsMeetRules(ctx context.Context, v *schema.Version) bool {
	runner := celrule.Runner{Exact: true}
	for _, n := range v.Root().Walk() {
		if !n.HasDefault() || !n.RunsRules() || n.InMap() {
			continue
		}
		for _, old := range []any{n.Default.Object, nil} {
			if len(runner.RunContext(ctx, n, n.Default.Object, old)) > 0 || runner.Counted > celrule.CallCostLimit {
				return false
			}
		}
	}
	return true
}
