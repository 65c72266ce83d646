package apiserver

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// StoredViolations returns what a stored object breaks. Rules see it as unchanged by an update, and only,
// if set, chooses among them. It leaves the object unchanged.
func StoredViolations(v *schema.Version, object map[string]any, only func(*schema.Rule) bool) []schema.Violation {
	violations := v.Root().Violations(object)
	// Rules cannot read a value of the wrong type, and would only echo that.
	if slices.ContainsFunc(violations, func(broken schema.Violation) bool { return broken.Keyword == "type" }) {
		return violations
	}
	for _, tripped := range (&celrule.Runner{Only: only}).Run(v.Root(), object, object) {
		if !slices.ContainsFunc(violations, func(broken schema.Violation) bool {
			return broken.Keyword == "required" && broken.Key == tripped.MissingKey()
		}) {
			violations = append(violations, tripped)
		}
	}
	return violations
}
