package pruning

import (
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var statusWithoutSchema = &pass.Check{
	Name:        "pruning-status",
	Severity:    check.Warning,
	Summary:     "The status subresource is on, and the schema declares no status, or an empty one.",
	Explanation: "A write to the status succeeds and stores nothing, so a controller never sees what it reported.",
	Example: `subresources: {status: {}}
openAPIV3Schema:
  type: object
  properties:
    spec: {type: object, properties: {size: {type: integer}}}`,
	Remedy: "Declare status and its fields, or turn the subresource off.",
	Run: func(p *pass.Pass) {
		for _, v := range p.Served() {
			root, status := v.Root(), v.Root().Property("status")
			if !v.HasStatus() || status == nil && !root.Closed() || status != nil && !holdsNothing(status) {
				continue
			}
			f := p.Report(v.At().Key("subresources", "status"), "the status subresource stores nothing: the schema declares no field of status")
			f.Version = v.Name
			f.SetField(fieldpath.Pointer{"status"})
			f.Note = "the API server answers a write to the status with success"
			f.Help = "declare status and its fields, or turn the subresource off"
			showDropped(p.Builder(v), f, root, "status", map[string]any{"phase": "Ready"}, "phase")
		}
	},
}

func isGuardedStatus(v *schema.Version, n *schema.Node) bool {
	return v.HasStatus() && n == v.Root().Property("status")
}
