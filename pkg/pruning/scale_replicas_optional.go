package pruning

import (
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var scaleReplicasOptional = &pass.Check{
	Name:        "subresource-scale-replicas-optional",
	Severity:    check.Warning,
	Summary:     "An object can lack the field that the scale subresource reads its replicas from.",
	Explanation: "Reading the scale of such an object fails with an internal error, so an autoscaler never starts to work on it.",
	Example: `subresources:
  scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
openAPIV3Schema:
  type: object
  properties:
    spec: {type: object, properties: {replicas: {type: integer}}}
    status: {type: object, properties: {replicas: {type: integer}}}`,
	Remedy: "Give the field a default, or require it, and likewise each object above it.",
	Run: func(p *pass.Pass) {
		for _, v := range p.Served() {
			if scale := v.Scale(); scale != nil && scale.SpecReplicasPath != "" {
				checkReplicasOptional(p, v, schema.ScalePath(scale.SpecReplicasPath))
			}
		}
	},
}

func checkReplicasOptional(p *pass.Pass, v *schema.Version, path fieldpath.Pointer) {
	if end := followPath(v, path); end.missing != "" || end.node != nil && !canBe(end.node, "integer") {
		return // The path itself is at fault.
	}
	object, found := objectWithout(p.Builder(v), path)
	if !found {
		return
	}
	f := p.Report(v.At().Key("subresources", "scale", "specReplicasPath"), "an object can lack %s, from which the scale subresource reads its replicas", path)
	f.Version = v.Name
	f.SetField(path)
	f.Note = "reading the scale of such an object fails with an internal error, so an autoscaler cannot work"
	f.Help = "give the field a default, or require it, and likewise each object above it"
	pass.Attach(f, object, check.Claim{Outcome: check.Missing, At: path})
}

// objectWithout returns a valid object that has a spec, and nothing at the path once it has its defaults.
func objectWithout(b *pass.Builder, path fieldpath.Pointer) (map[string]any, bool) {
	last, undeclared := b.Version().Root().Follow(path)
	var plans []sample.Plan
	if len(undeclared) > 0 {
		plans = append(plans, sample.Plan{{Node: last}})
	}
	for n := last; n.Step != schema.Root && n.Parent.Step != schema.Root; n = n.Parent {
		if n.Optional() {
			plans = append(plans, sample.Plan{{Node: n.Parent}, {Node: n, Op: sample.Remove}})
		}
	}
	for _, plan := range plans {
		object, _, ok := b.Find(plan, nil)
		if !ok {
			continue
		}
		if _, has := path.Get(b.ReadBack(object, b.Version())); !has {
			return object, true
		}
	}
	return nil, false
}
