package validation

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var junctorsImpossible = &pass.Check{
	Name:     "schema-alternatives-impossible",
	Severity: check.Error,
	Summary:  "No combination of an object's fields meets its oneOf, anyOf or not.",
	Explanation: "Branches that require nothing always match, so two of them break oneOf. So do branches whose fields are " +
		"all required anyway. It is a warning if only one alternative is impossible, because it requires a field that is not declared.",
	Example: `source:
  type: object
  required: [branch, tag]
  oneOf: [{required: [branch]}, {required: [tag]}]
  properties:
    branch: {type: string}
    tag: {type: string}`,
	Remedy: "Let each branch require its own field, and take those out of the object's required.",
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if len(n.Limits.OneOf)+len(n.Limits.AnyOf) == 0 && n.Limits.Not == nil {
				continue
			}
			b := p.Builder(v)
			if !b.JunctorsImpossible(n, (*schema.Node).Required) {
				findDeadAlternatives(p, v, n)
				continue
			}
			f := p.ReportField(v, n, "", "no value of %s is valid: no combination of its fields meets its oneOf, anyOf or not", n.Label())
			f.Help = "let each branch require a declared field of its own, and take those out of the object's required"
			f.Confined = p.Confined(v, n)
			b.ShowRefusal(f, sample.Plan{{Node: n}}, func(broken *schema.Violation) bool { return broken.Node == n })
		}
	},
}

func findDeadAlternatives(p *pass.Pass, v *schema.Version, n *schema.Node) {
	for _, branch := range slices.Concat(n.Limits.OneOf, n.Limits.AnyOf) {
		for _, name := range branch.Required {
			if n.Property(name) == nil && n.Closed() {
				f := p.ReportField(v, n, "", "an alternative of %s requires %s, which is not declared, and so can never be chosen", n.Label(), text.Name(name))
				f.Severity, f.Help = check.Warning, "declare the field, or correct its name"
				f.SetField(n.Steps().Key(name))
				p.Builder(v).ShowLoss(f, sample.Plan{{Node: n, Op: sample.AddKey, Key: name}}, n, name)
			}
		}
	}
}
