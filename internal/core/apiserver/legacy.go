package apiserver

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Convert turns an object, in place, into this version, as the API server does without a conversion webhook.
func Convert(v *schema.Version, object map[string]any) {
	object["apiVersion"] = v.APIVersion()
	_, _ = v.Root().Prune(object) // Malformed metadata is the validation's to report.
}

// Store turns a valid object of this version, in place, into what reading it back through another
// gives. What a conversion webhook would do is not known, so such an object stays in its own version.
func Store(v *schema.Version, object map[string]any, readAs *schema.Version) {
	storage := v.CRD.Storage()
	if storage == nil || v.CRD.ConvertsByWebhook() {
		storage = v
	}
	// Defaults are applied after pruning, so it is the next conversion that prunes a default.
	if !storage.SharesSchema(v) || v.Tree().DefaultsMayBePruned() {
		Convert(storage, object)
	}
	if !storage.SharesSchema(v) || v.HasStatus() && v.Root().Property("status") != nil && v.Root().Property("status").HasDefault() {
		storage.Root().ApplyDefaults(object)
	}
	if !readAs.SharesSchema(storage) || storage.Tree().DefaultsMayBePruned() {
		Convert(readAs, object)
	}
	object["apiVersion"] = readAs.APIVersion()
}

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

// ScaleErrors returns what the API server objects to in the fields of the scale subresource.
func ScaleErrors(v *schema.Version, object map[string]any) field.ErrorList {
	errs := scaleErrors(v, object, false)
	for _, err := range errs {
		err.Field = strings.TrimPrefix(err.Field, ".")
	}
	return errs
}

// Write is Server.Apply.
func Write(v *schema.Version, object, old map[string]any) Outcome {
	object["apiVersion"] = v.APIVersion()
	return Server{CRD: v.CRD}.Apply(context.Background(), object, old)
}
