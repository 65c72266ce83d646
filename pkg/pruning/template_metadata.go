package pruning

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var templateMetadata = &pass.Check{
	Name:     "pruning-template-metadata",
	Severity: check.Warning,
	Summary:  "The metadata of a nested template declares no properties, so its labels and annotations are dropped.",
	Explanation: "Only the metadata of the root and of embedded resources is kept without being declared. " +
		"controller-gen leaves any other empty unless it is told otherwise.",
	Example: `template:
  type: object
  properties:
    metadata: {type: object}`,
	Remedy:  "Declare labels and annotations. With controller-gen, use crd:generateEmbeddedObjectMeta=true.",
	Propose: proposeMetadata,
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if !isTemplateMetadata(n) {
				continue
			}
			f := p.ReportField(v, n, "", "labels and annotations in %s are dropped: it declares no properties", n.Field())
			if n.Name != "metadata" {
				f.Message, f.Help = "the entries of "+n.Field()+" are dropped: it has no schema for them", "add additionalProperties: {type: string}"
				showDropped(p.Builder(v), f, n, "app", "sample")
				continue
			}
			f.Note = "the API server stores it as {}, and refuses the object under strict validation"
			f.Help = "declare labels and annotations; with controller-gen, use crd:generateEmbeddedObjectMeta=true"
			showDropped(p.Builder(v), f, n, "labels", map[string]any{"app": "sample"})
		}
	},
}

func isTemplateMetadata(n *schema.Node) bool {
	return holdsNothing(n) && (n.Name == "metadata" || (n.Name == "labels" || n.Name == "annotations") && n.Parent.Name == "metadata")
}
