package crd

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Prune drops from a value of n, in place, what the API server's decoder drops: unknown fields, nulls
// that are not allowed, and what embedded metadata cannot hold. It returns the unknown fields, and an
// error for embedded metadata of the wrong type.
func (n *Node) Prune(value any) (unknown []Pointer, malformed *field.Error) {
	var paths []string
	if !n.tree.neverPrunes {
		s := &n.Structural
		if n.KeepsUnknown() && !s.XPreserveUnknownFields {
			inherited := *s
			inherited.XPreserveUnknownFields, s = true, &inherited
		}
		paths = pruning.PruneWithOptions(value, s, n.IsResource(), schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
		defaulting.PruneNonNullableNullsWithoutDefaults(value, s)
	}
	if n.tree.hasEmbedded {
		var inMetadata []string
		malformed, inMetadata = objectmeta.CoerceWithOptions(nil, value, &n.Structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
		paths = append(paths, inMetadata...)
	}
	for _, path := range paths {
		unknown = append(unknown, Resolve(value, path))
	}
	return unknown, malformed
}

// Fill applies the defaults below n to a value, in place.
func (n *Node) Fill(value any) { defaulting.Default(value, &n.Structural) }

// Filled returns a copy of a value with the defaults below n applied.
func (n *Node) Filled(value any) any {
	value = runtime.DeepCopyJSONValue(value)
	n.Fill(value)
	return value
}

// Convert turns an object, in place, into this version, as the API server does without a conversion webhook.
func (v *Version) Convert(object map[string]any) {
	object["apiVersion"] = v.APIVersion()
	_, _ = v.Root().Prune(object) // Malformed metadata is the validation's to report.
}

// Store turns a valid object of this version, in place, into what reading it back through another
// gives. What a conversion webhook would do is not known, so such an object stays in its own version.
func (v *Version) Store(object map[string]any, readAs *Version) {
	storage := v.CRD.Storage()
	if storage == nil || v.CRD.ConvertsByWebhook() {
		storage = v
	}
	// Defaults are applied after pruning, so it is the next conversion that prunes a default.
	if !storage.SharesSchema(v) || v.tree.defaultsMayBePruned() {
		storage.Convert(object)
	}
	if !storage.SharesSchema(v) || v.HasStatus() && v.Root().Property("status") != nil && v.Root().Property("status").HasDefault() {
		storage.Root().Fill(object)
	}
	if !readAs.SharesSchema(storage) || storage.tree.defaultsMayBePruned() {
		readAs.Convert(object)
	}
	object["apiVersion"] = readAs.APIVersion()
}

// defaultsMayBePruned is false where the API server has made sure that every default survives pruning.
func (t *tree) defaultsMayBePruned() bool { return t.prepared().hasEmbedded || t.hasDefaultInMap }

// StoredViolations returns what a stored object breaks. Rules see it as unchanged by an update, and only,
// if set, chooses among them. It leaves the object unchanged.
func (v *Version) StoredViolations(object map[string]any, only func(*Rule) bool) []Violation {
	violations := v.Root().Violations(object)
	// Rules cannot read a value of the wrong type, and would only echo that.
	if slices.ContainsFunc(violations, func(broken Violation) bool { return broken.Keyword == "type" }) {
		return violations
	}
	for _, tripped := range (&Trial{Only: only}).Run(v.Root(), object, object) {
		if !slices.ContainsFunc(violations, func(broken Violation) bool { return broken.Keyword == "required" && broken.Key == tripped.MissingKey() }) {
			violations = append(violations, tripped)
		}
	}
	return violations
}
