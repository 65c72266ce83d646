package replay

import (
	"context"
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

var status = fieldpath.Pointer{"status"}

// updateStatus stands for a controller's write, which changes some field of the status. So ratcheting
// forgives what is below the status, and not what the status as a whole breaks.
func (s *side) updateStatus(ctx context.Context, v *schema.Version, view map[string]any) *attempt {
	if view["status"] == nil {
		return succeeded
	}
	violations := slices.Clone(s.writeSameStatus(ctx, v, view).violations)
	for _, violation := range s.try(ctx, RestoreStatus, v).violations {
		if slices.Equal(violation.At, status) && violation.Rule == nil {
			violations = append(violations, violation)
		}
	}
	// A fault that ratcheting would forgive keeps a restore from running any rule.
	return &attempt{violations: append(violations, s.server.BrokenRules(ctx, view, v, rulesOnNewStatus(v))...)}
}

// rulesOnNewStatus returns the rules on the status as a whole that do not read its old value.
func rulesOnNewStatus(v *schema.Version) []*schema.Rule {
	field := v.Root().Property("status")
	if field == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(field.Rules), func(r *schema.Rule) bool { return celrule.Test(r).UsesOldSelf })
}

func (s *side) writeSameStatus(ctx context.Context, v *schema.Version, view map[string]any) *attempt {
	if !v.HasStatus() {
		return s.try(ctx, Update, v)
	}
	return attemptOf(v, s.server.UpdateStatus(ctx, view, s.stored))
}

func (s *side) restoreStatus(ctx context.Context, v *schema.Version, view map[string]any) *attempt {
	if view["status"] == nil {
		return succeeded
	}
	if !v.HasStatus() {
		created := slices.Clone(s.try(ctx, Create, v).violations)
		return &attempt{violations: slices.DeleteFunc(created, func(violation schema.Violation) bool { return !violation.At.Within(status) })}
	}
	bare := maps.Clone(view)
	delete(bare, "status")
	return attemptOf(v, s.server.UpdateStatus(ctx, view, bare))
}

// statusWasImmutable reports whether no client that uses v after the update could change the object's status before it.
func (c *comparison) statusWasImmutable(ctx context.Context, v *schema.Version) bool {
	isNew := servedVersion(c.replay.old, v.Name) == nil
	return !slices.ContainsFunc(c.replay.old.Served(), func(old *schema.Version) bool {
		mayMoveToV := isNew || old.Name == v.Name || servedVersion(c.replay.next, old.Name) == nil
		return mayMoveToV && !c.before.hasImmutableStatus(ctx, old)
	})
}

// hasImmutableStatus reports whether a rule refuses every change of the object's status through a version.
func (s *side) hasImmutableStatus(ctx context.Context, v *schema.Version) bool {
	view, field := s.read(ctx, v), v.Root().Property("status")
	current, isObject := view["status"].(map[string]any)
	if !isObject || field == nil {
		return false
	}
	// One change stands for all, since only the rules that cannot tell them apart are run.
	runner := celrule.Runner{Only: func(r *schema.Rule) bool {
		test := celrule.Test(r)
		return field.Within(r.Node) && test.Err == nil && test.UsesOldSelf && celsyntax.Analyze(r, test).OnlyComparesWithOld(field)
	}}
	changed, changedStatus := maps.Clone(view), maps.Clone(current)
	changed["status"], changedStatus[replayLabel] = changedStatus, true
	return len(runner.RunContext(ctx, v.Root(), changed, view)) > 0
}
