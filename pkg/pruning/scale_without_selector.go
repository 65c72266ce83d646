package pruning

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

var scaleWithoutSelector = &pass.Check{
	Name:        "subresource-scale-no-selector",
	Severity:    check.Note,
	Summary:     "The scale subresource has no labelSelectorPath.",
	Explanation: "kubectl scale works. A HorizontalPodAutoscaler does not, since it finds the pods by that selector.",
	Example: `subresources:
  scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
openAPIV3Schema:
  type: object
  properties:
    spec: {type: object, properties: {replicas: {type: integer, default: 1}}}
    status: {type: object, properties: {replicas: {type: integer}}}`,
	Remedy: "Write the pods' label selector into a string of the status, and name it in labelSelectorPath.",
	Run: func(p *pass.Pass) {
		for _, v := range p.Served() {
			scale := v.Scale()
			if scale == nil || scale.LabelSelectorPath != nil && *scale.LabelSelectorPath != "" {
				continue
			}
			f := p.Report(v.At().Key("subresources", "scale"), "the scale subresource has no labelSelectorPath")
			f.Version = v.Name
			f.Note = "a HorizontalPodAutoscaler fails with \"selector is required\""
			f.Help = "write the pods' label selector into a string of the status, and name it in labelSelectorPath"
		}
	},
}
