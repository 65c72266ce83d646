package apiserver

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Most stored objects are valid, and no version prunes or defaults them. For those, the shortcuts here give
// what reads and writes would, without a copy of the object for each step.

// ReadShared is Read for a caller that will not change the result, which may share its values with stored.
func (s Server) ReadShared(ctx context.Context, stored map[string]any, v *schema.Version) (map[string]any, error) {
	storedAs, err := s.VersionOf(stored)
	if err != nil {
		return nil, err
	}
	object, effect := stored, storedAs.Root().EffectOn(stored)
	if effect == schema.MayDefault && !storedAs.Tree().DefaultsMayBePruned() {
		object, effect = sharedWithDefaults(storedAs, stored), schema.LeavesAlone
	}
	switch {
	case effect != schema.LeavesAlone:
	case storedAs == v:
		return object, nil
	case !s.CRD.ConvertsByWebhook() && v.Root().EffectOn(object) != schema.MayPrune:
		converted := maps.Clone(object)
		converted["apiVersion"] = v.APIVersion()
		return converted, nil
	}
	return s.Read(ctx, stored, v)
}

func sharedWithDefaults(v *schema.Version, object map[string]any) map[string]any {
	defaulted, _ := v.Root().SharedWithDefaults(object)
	return defaulted.(map[string]any)
}

// SurelyAccepts reports whether no write of an object, as it reads through v, can be refused for anything but its
// metadata or a conversion: not a create, and not an update of it or of its status. False means only that the writes
// have to be tried.
func (s Server) SurelyAccepts(ctx context.Context, read map[string]any, v *schema.Version) bool {
	root, request := v.Root(), read
	// A transition rule at the root can see that the metadata changes.
	if slices.ContainsFunc(root.Rules, isTransitionRule) {
		return false
	}
	switch root.EffectOn(read) {
	case schema.LeavesAlone:
	case schema.MayDefault:
		// With a status subresource, a write has the defaults in one part and not in the other.
		if hasConstraintsAcrossParts(root) || len(scaleErrors(v, read, false)) > 0 || s.breaksRule(ctx, v, read, read) {
			return false
		}
		request = sharedWithDefaults(v, read)
	case schema.MayPrune:
		return false
	}
	if len(root.ViolationsContext(ctx, request)) > 0 || len(scaleErrors(v, request, false)) > 0 || s.breaksRule(ctx, v, request, read) {
		return false
	}
	if slices.ContainsFunc(v.Rules(), (*schema.Rule).RunsWithoutOld) && s.breaksRule(ctx, v, request, nil) {
		return false
	}
	if _, hasStatus := request["status"]; !hasStatus || !v.HasStatus() {
		return true
	}
	// The first write of a status has the status's default for its oldSelf.
	if status := root.Property("status"); status != nil && status.HasDefault() && hasTransitionRule(v, status) {
		return false
	}
	if !hasConstraintsAcrossParts(root) {
		return true
	}
	// A create drops the status.
	bare := maps.Clone(request)
	delete(bare, "status")
	return len(root.ViolationsContext(ctx, bare)) == 0 && !s.breaksRule(ctx, v, bare, nil)
}

func hasTransitionRule(v *schema.Version, within *schema.Node) bool {
	return slices.ContainsFunc(v.Rules(), func(r *schema.Rule) bool { return r.Node.Within(within) && isTransitionRule(r) })
}

func isTransitionRule(r *schema.Rule) bool { return celrule.Test(r).UsesOldSelf }

// hasConstraintsAcrossParts reports whether a root has a constraint that may tie the status to the rest of the object.
func hasConstraintsAcrossParts(root *schema.Node) bool {
	limits := root.Limits
	hasJunctors := len(limits.AllOf)+len(limits.AnyOf)+len(limits.OneOf) > 0 || limits.Not != nil
	return hasJunctors || len(root.Rules) > 0 || len(limits.Enum) > 0 || limits.MinProperties != nil || slices.Contains(limits.Required, "status")
}

func (s Server) breaksRule(ctx context.Context, v *schema.Version, object map[string]any, old any) bool {
	runner := cmp.Or(s.Rules, &celrule.Runner{})
	if runner.Only != nil && !slices.ContainsFunc(v.Rules(), runner.Only) {
		return false
	}
	return len(runner.RunContext(ctx, v.Root(), object, old)) > 0
}
