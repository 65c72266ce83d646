package validation

import (
	"github.com/crdguard/crdguard/internal/core/apiserver"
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
func Stored(c *schema.CRD, object map[string]any) []check.Finding {
	about := subjectOf(c, object)
	v := c.Version(about.Version)
	if v == nil {
		return nil
	}
	var findings []check.Finding
	for _, broken := range apiserver.StoredViolations(v, object, nil) {
		// The path has * for the keys of maps, which are the object's data too.
		f := about.finding(StoredInvalid, nil, broken.Steps(), broken.Node.Label()+" "+broken.Reason())
		f.SetCause(broken.Constraint())
		f.Note = "the object cannot be created again as it is"
		if apiserver.NeverRatcheted(&broken) {
			f.Note = "the API server refuses even an update that only removes a finalizer"
		}
		findings = append(findings, f)
	}
	return findings
}
