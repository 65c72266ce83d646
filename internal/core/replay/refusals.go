package replay

import (
	"context"
	"slices"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
)

// outcomeOfRefusal says what it means for an object that an operation stops working.
var outcomeOfRefusal = [operationCount]Outcome{
	Read: Frozen, Update: Frozen, UpdateStatus: Invalid, ReadScale: Invalid, Create: Invalid, RestoreStatus: InvalidStatus,
}

// refusals finds the operations that worked under the old CRD and fail under the new.
func (c *comparison) refusals(ctx context.Context) (impacts []Impact) {
	if len(c.replay.next.Served()) == 0 && c.Version.Served {
		return []Impact{{Outcome: Frozen, Operation: Read, Version: c.Version.Name}}
	}
	for _, v := range c.through {
		for _, operation := range []Operation{Read, Update, UpdateStatus, ReadScale, Create, RestoreStatus} {
			found := c.refusalsOf(ctx, operation, v)
			if len(found) > 0 && c.isConfirmed(ctx, operation, v, &found[0]) {
				impacts = append(impacts, found...)
			}
		}
	}
	return impacts
}

func (c *comparison) refusalsOf(ctx context.Context, operation Operation, v *schema.Version) (impacts []Impact) {
	violations := c.after.try(ctx, operation, v).violations
	if len(violations) > 0 && operation == UpdateStatus && c.after.works(ctx, Read, v) && c.statusWasImmutable(ctx, v) {
		violations = c.after.writeSameStatus(ctx, v, c.after.read(ctx, v)).violations
	}
	if len(violations) == 0 {
		return nil
	}
	outcome := outcomeOfRefusal[operation]
	switch old := servedVersion(c.replay.old, v.Name); {
	case old != nil && c.before.works(ctx, operation, old):
	case old == nil && c.worksForKubectlBefore(ctx, operation, v):
	case c.before.worksSomewhere(ctx, operation) && !c.after.worksSomewhere(ctx, operation):
	case old == nil && c.before.worksSomewhere(ctx, operation):
		outcome = min(outcome, FailsInNewVersion)
	case old != nil && operation == Create:
		outcome, violations = InvalidAlready, newViolations(violations, c.before.try(ctx, operation, old).violations)
	default:
		return nil
	}
	for i := range violations {
		impact := impactOfRefusal(outcome, operation, v, &violations[i])
		if outcome == Invalid && operation == Create && violations[i].At.Within(status) {
			impact.Outcome = InvalidStatus
		}
		impacts = addOnce(impacts, impact)
	}
	return impacts
}

// worksForKubectlBefore reports whether kubectl moves to v, from a version through which the operation worked.
func (c *comparison) worksForKubectlBefore(ctx context.Context, operation Operation, v *schema.Version) bool {
	was := schemadiff.Preferred(c.replay.old)
	return was != nil && v == schemadiff.Preferred(c.replay.next) && c.before.works(ctx, operation, was)
}

// newViolations leaves out the violations that the object had under the old CRD, and those at values that had any.
func newViolations(after, before []schema.Violation) []schema.Violation {
	type constraint struct{ at, keyword, key, rule string }
	describe := func(v *schema.Violation) constraint {
		described := constraint{at: v.At.String()}
		if v.Node != nil && (v.Node.Type == "object" || v.Node.Type == "array") {
			described.keyword, described.key = v.Keyword, v.Key
			if v.Rule != nil {
				described.rule = v.Rule.Rule
			}
		}
		return described
	}
	known := map[constraint]bool{}
	for i := range before {
		known[describe(&before[i])] = true
	}
	return slices.DeleteFunc(slices.Clone(after), func(v schema.Violation) bool { return known[describe(&v)] })
}

// isConfirmed has the API server's own validators repeat a refusal, once for each kind of harm.
func (c *comparison) isConfirmed(ctx context.Context, operation Operation, v *schema.Version, impact *Impact) bool {
	key := keyOf(impact)
	if !c.replay.confirmed[key] {
		upstream := *c.after
		upstream.server.Unconfirmed, upstream.attempts = false, map[attemptKey]*attempt{}
		c.replay.confirmed[key] = len(upstream.try(ctx, operation, v).violations) > 0
	}
	return c.replay.confirmed[key]
}
