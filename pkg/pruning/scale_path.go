package pruning

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var scalePath = &pass.Check{
	Name:     "pruning-scale-path",
	Severity: check.Error,
	Summary:  "A path of the scale subresource leads to a field that is not declared, or has the wrong type.",
	Explanation: "With a bad specReplicasPath, kubectl scale and autoscalers report success and change nothing. " +
		"A bad statusReplicasPath or labelSelectorPath is a warning: scaling works, and autoscalers are misled.",
	Example: `subresources:
  scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
openAPIV3Schema:
  type: object
  properties:
    spec: {type: object, properties: {size: {type: integer}}}
    status: {type: object, properties: {replicas: {type: integer}}}`,
	Remedy: "Point the path at a declared field: an integer for replicas, a string for the selector.",
	Run: func(p *pass.Pass) {
		for _, v := range p.Served() {
			scale := v.Scale()
			if scale == nil {
				continue
			}
			checkScalePath(p, v, scaleField{
				key: "specReplicasPath", path: scale.SpecReplicasPath, typeName: "integer", sample: int64(1),
				severity: check.Error, effect: "scaling reports success and changes nothing",
			})
			checkScalePath(p, v, scaleField{
				key: "statusReplicasPath", path: scale.StatusReplicasPath, typeName: "integer", sample: int64(1),
				severity: check.Warning, effect: "the scale subresource always reports 0 replicas",
			})
			if scale.LabelSelectorPath != nil {
				checkScalePath(p, v, scaleField{
					key: "labelSelectorPath", path: *scale.LabelSelectorPath, typeName: "string", sample: "app=sample",
					severity: check.Warning, effect: "an autoscaler cannot find the pods",
				})
			}
		}
	},
}

// scaleField is one path of the scale subresource, with what it must lead to and the effect if it does not.
type scaleField struct {
	key, path, typeName string
	sample              any
	severity            check.Severity
	effect              string
}

func checkScalePath(p *pass.Pass, v *schema.Version, s scaleField) {
	if s.path == "" {
		return // The API server refuses this, or does not use it.
	}
	steps := schema.ScalePath(s.path)
	at := followPath(v, steps)
	if at.missing == "" && (at.node == nil || canBe(at.node, s.typeName)) {
		return
	}
	f := p.Report(v.At().Key("subresources", "scale", s.key), "%s is %s, which the schema does not declare", s.key, s.path)
	f.Version, f.Severity, f.Note = v.Name, s.severity, s.effect
	f.SetField(steps)
	f.SetCause(s.key)
	f.Help = "point it at a declared field of type " + s.typeName
	f.Confined = true
	b := p.Builder(v)
	if at.missing == "" {
		f.Message = s.key + " is " + s.path + ", which has the type " + at.node.TypeName()
		f.Note = "the API server refuses every object that sets the field"
		f.Confined = p.Confined(v, at.node)
		b.ShowRefusal(f, sample.Plan{{Node: at.node, Op: sample.Set, Value: s.sample}}, sample.Within(at.node))
		return
	}
	holder, rest := v.Root().Follow(steps)
	value := s.sample
	for i := len(rest) - 1; i > 0; i-- {
		value = map[string]any{rest[i]: value}
	}
	if len(rest) > 0 && holder.Type == "object" {
		b.ShowLoss(f, sample.Plan{{Node: holder, Op: sample.AddKey, Key: rest[0], Value: value}}, holder, rest...)
	}
}
