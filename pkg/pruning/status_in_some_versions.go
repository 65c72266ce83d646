package pruning

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var statusInSomeVersions = &pass.Check{
	Name:     "subresource-status-in-some-versions",
	Severity: check.Warning,
	Summary:  "One served version has the status subresource, and another has a status without it.",
	Explanation: "Through the other version a write to /status gets 404, and anyone who may update the object can overwrite its " +
		"status.",
	Example: `versions:
- name: v1
  served: true
  storage: true
  subresources: {status: {}}
  schema:
    openAPIV3Schema: {type: object, properties: {status: {type: object, properties: {phase: {type: string}}}}}
- name: v1beta1
  served: true
  storage: false
  schema:
    openAPIV3Schema: {type: object, properties: {status: {type: object, properties: {phase: {type: string}}}}}`,
	Remedy:  "Turn the status subresource on in every served version.",
	Propose: proposeStatus,
	Run: func(p *pass.Pass) {
		served := p.Served()
		with := slices.IndexFunc(served, (*schema.Version).HasStatus)
		if with < 0 {
			return
		}
		for _, v := range served {
			if !lacksStatusSubresource(v) {
				continue
			}
			f := p.Report(v.At().Key("subresources"), "%s lacks the status subresource, which %s has", v.Name, served[with].Name)
			f.Version = v.Name
			f.SetField(fieldpath.Pointer{"status"})
			f.Note = "through this version a write to /status gets 404, and a write of the object sets its status"
			f.Help = "add subresources: {status: {}} to this version"
			showStatusIsWritten(p, f, v)
		}
	},
}

// showStatusIsWritten gives a finding a witness whose status is stored by a plain create.
func showStatusIsWritten(p *pass.Pass, f *check.Finding, v *schema.Version) {
	b := p.Builder(v)
	if status := v.Root().Property("status"); status != nil && b.Wants(f) {
		b.ShowValue(f, sample.Plan{{Node: status}}, status, v)
	}
}
