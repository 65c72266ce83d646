package pruning

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var statusSubresourceMissing = &pass.Check{
	Name:     "subresource-status-missing",
	Severity: check.Note,
	Summary:  "The schema has a status object, and no version has the status subresource.",
	Explanation: "A controller's write to /status gets 404, which reads as if the object were gone. A write of the whole object " +
		"works, and raises its generation. A status that is required, or is no object, is taken for plain data.",
	Example: `openAPIV3Schema: {type: object, properties: {status: {type: object, properties: {phase: {type: string}}}}}`,
	Remedy:  "Add subresources: {status: {}}; with controller-gen, +kubebuilder:subresource:status.",
	Propose: proposeStatus,
	Run: func(p *pass.Pass) {
		if slices.ContainsFunc(p.Served(), (*schema.Version).HasStatus) {
			return
		}
		for _, v := range p.Schemas() {
			status := v.Root().Property("status")
			if status == nil || status.Type != "object" || status.Required() || holdsNothing(status) {
				continue
			}
			f := p.ReportField(v, status, "", "the schema has a status, and the status subresource is off")
			f.Note = "a write to /status gets 404, and a write of the object sets its status"
			f.Help = "if a controller writes it, add subresources: {status: {}}"
			showStatusIsWritten(p, f, v)
		}
	},
}
