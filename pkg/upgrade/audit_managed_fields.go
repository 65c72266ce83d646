package upgrade

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var managedFieldsStale = &pass.Check{
	Name:     "stored-managed-fields-stale",
	Severity: check.Error,
	Summary:  "The managedFields of stored objects name a version that their CRD does not have.",
	Explanation: "Server-side apply converts an object to the version of each of its managers, and fails on one that is " +
		"gone. Other writes still work, so this often shows only at the next deployment.",
	Example: `# Installed
size: {type: integer}
---
# Stored when the CRD had v1beta1
metadata:
  managedFields:
  - {manager: helm, operation: Apply, apiVersion: example.com/v1beta1}`,
	Remedy: "Run `crdguard migrate` with the CRD's name.",
}

// auditManagedFields returns a finding about one object, if server-side apply fails on it.
func auditManagedFields(c *schema.CRD, object map[string]any) []check.Finding {
	at := fieldpath.Pointer{"metadata", "managedFields"}
	value, _ := at.Get(object)
	entries, _ := value.([]any)
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		apiVersion, _ := fields["apiVersion"].(string)
		if slices.ContainsFunc(c.Versions, func(v *schema.Version) bool { return v.APIVersion() == apiVersion }) {
			continue
		}
		f := managedFieldsStale.New(fmt.Sprintf("managedFields name a version that the CRD does not have, such as %s", apiVersion))
		f.CRD, f.Note, f.Help = c.Name(), "server-side apply fails on these objects", "crdguard migrate "+c.Name()
		f.SetField(at)
		return []check.Finding{f}
	}
	return nil
}
