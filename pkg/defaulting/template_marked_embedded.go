package defaulting

import (
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

// TemplateMarkedEmbedded finds templates that are marked as whole resources.
var TemplateMarkedEmbedded = &check.Check{
	Name:     "metadata-template-embedded",
	Severity: check.Note,
	Summary:  "A template that declares no apiVersion and kind is marked as an embedded resource.",
	Explanation: "x-kubernetes-embedded-resource makes apiVersion and kind required. A pod-style template has " +
		"neither, so the API server refuses an ordinary one.",
	Example: `template:
  type: object
  x-kubernetes-embedded-resource: true
  properties:
    spec: {type: object, properties: {image: {type: string}}}`,
	Remedy: "Drop the marker, and declare metadata with its labels and annotations.",
	Run: func(p *check.Pass) {
		for v, n := range p.Nodes() {
			if !n.XEmbeddedResource || n.Step == crd.Root || n.KeepsUnknown() && n.Property("spec") == nil ||
				!n.Property("apiVersion").Implicit || !n.Property("kind").Implicit {
				continue
			}
			f := p.ReportField(v, n, crd.EmbeddedKeyword, "%s is refused without an apiVersion and a kind, which it does not declare", n.Field())
			f.Help = "if this is a template, drop the marker and declare metadata with its labels and annotations"
			if b := witness.For(p, v); b.Wants(f) {
				b.ShowRefusal(f, witness.Plan{{Node: n, Op: witness.DropKey, Key: "apiVersion"}, {Node: n, Op: witness.DropKey, Key: "kind"}}, witness.Within(n))
			}
		}
	},
}
