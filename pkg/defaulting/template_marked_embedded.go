package defaulting

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// templateMarkedEmbedded finds templates that are marked as whole resources.
var templateMarkedEmbedded = &pass.Check{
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
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if !n.XEmbeddedResource || n.Step == schema.Root || n.KeepsUnknown() && n.Property("spec") == nil ||
				!n.Property("apiVersion").Implicit || !n.Property("kind").Implicit {
				continue
			}
			f := p.ReportField(v, n, schema.EmbeddedKeyword, "%s is refused without an apiVersion and a kind, which it does not declare", n.Field())
			f.Help = "if this is a template, drop the marker and declare metadata with its labels and annotations"
			if b := p.Builder(v); b.Wants(f) {
				b.ShowRefusal(f, sample.Plan{{Node: n, Op: sample.DropKey, Key: "apiVersion"}, {Node: n, Op: sample.DropKey, Key: "kind"}}, sample.Within(n))
			}
		}
	},
}
