package validation

import (
	"context"
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// StoredInvalid reports stored objects that their own CRD refuses today.
var StoredInvalid = &pass.Check{
	Name:     "stored-object-invalid",
	Severity: check.Error,
	Summary:  "A stored object is invalid under its CRD as that is today.",
	Explanation: "The CRD became stricter after the object was written. The object cannot be restored from a backup, " +
		"and some or all updates of it are refused. The finding names fields and never their values.",
	Example: `# Installed
size: {type: integer, maximum: 32}
---
# Stored when the maximum was 100
spec: {size: 64}`,
	Remedy: "Correct the object, or relax the CRD.",
}

// Stored reports what an object, as read from a cluster, breaks. It leaves the object unchanged.
func Stored(ctx context.Context, c *schema.CRD, object map[string]any) []check.Finding {
	server := apiserver.Server{CRD: c, Shared: true, FewErrors: true}
	v, err := server.VersionOf(object)
	if err != nil || server.SurelyAccepts(ctx, object, v) {
		return nil
	}
	about := subjectOf(c, object)
	var findings []check.Finding
	report := func(violations []schema.Violation, note string) {
		for _, broken := range violations {
			// The path has * for the keys of maps, which are the object's data too.
			f := about.finding(StoredInvalid, nil, broken.Steps(), broken.Node.Label()+" "+broken.Reason())
			f.SetCause(broken.Constraint())
			f.Note = note
			findings = append(findings, f)
		}
	}
	report(server.Update(ctx, object, object).Violations, "the API server refuses even an update that only removes a finalizer")
	report(restoreViolations(ctx, server, v, object), "the object cannot be created again as it is")
	// Of two findings with one cause, this keeps the first.
	return check.Merge(findings)
}

// restoreViolations returns what refuses a create of the object, or the write of its status after that.
func restoreViolations(ctx context.Context, server apiserver.Server, v *schema.Version, object map[string]any) []schema.Violation {
	violations := server.Create(ctx, object).Violations
	if _, hasStatus := object["status"]; hasStatus && v.HasStatus() {
		created := maps.Clone(object)
		delete(created, "status")
		violations = append(violations, server.UpdateStatus(ctx, object, created).Violations...)
	}
	// A rule with oldSelf may ask for a first state that a sound object has since left.
	return slices.DeleteFunc(violations, func(broken schema.Violation) bool {
		return broken.Rule != nil && celrule.Test(broken.Rule).UsesOldSelf
	})
}
