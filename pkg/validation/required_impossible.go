package validation

import (
	"slices"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

// RequiredImpossible finds required fields that are gone before they are checked.
var RequiredImpossible = &check.Check{
	Name:     "schema-required-impossible",
	Severity: check.Error,
	Summary:  "A required field is removed before validation, so no object can have it.",
	Explanation: "The API server prunes a field that the schema does not declare, and strips status from every create " +
		"if the status subresource is on. It then refuses the object for lacking the field. It is a warning if only " +
		"one alternative of oneOf or anyOf requires it.",
	Example: `server:
  type: object
  required: [hostname]
  properties:
    host: {type: string}`,
	Remedy: "Correct the name in required, or declare the field. Never require status.",
	Run: func(p *check.Pass) {
		for v, n := range p.Nodes() {
			for _, name := range requiredNames(n) {
				if n.Property(name) == nil && n.Closed() {
					f := reportRequired(p, v, n, name, "%s requires %s and does not declare it", n.Label(), name)
					f.Note = "the API server prunes the field, then refuses the object for lacking it"
					f.Help = "declare the field, or take it out of required"
					if known := closest(name, childNames(n)); known != "" {
						f.Help = "did you mean " + known + "?"
					}
				}
			}
		}
		findDeadAlternatives(p)
		for _, v := range p.Served() {
			for _, name := range requiredNames(v.Root()) {
				if name == "status" && v.HasStatus() && v.Root().Property(name) != nil {
					f := reportRequired(p, v, v.Root(), name, "no object can be created: status is required, and the status subresource is on")
					f.Note, f.Help = "the API server strips status from every create, then refuses the object for lacking it", "take status out of required"
				}
			}
		}
	},
}

func findDeadAlternatives(p *check.Pass) {
	for v, n := range p.Nodes() {
		for _, branch := range slices.Concat(n.Limits.OneOf, n.Limits.AnyOf) {
			for _, name := range branch.Required {
				if n.Property(name) == nil && n.Closed() {
					f := p.ReportField(v, n, "", "an alternative of %s requires %s, which is not declared, and so can never be chosen", n.Label(), name)
					f.Severity, f.Field, f.Help = check.Warning, crd.JoinField(n.Field(), name), "declare the field, or correct its name"
					witness.For(p, v).ShowLoss(f, witness.Plan{{Node: n, Op: witness.AddKey, Key: name}}, n, name)
				}
			}
		}
	}
}

func requiredNames(n *crd.Node) []string {
	if len(n.Limits.AllOf) == 0 {
		return n.Limits.Required
	}
	var names []string
	for _, limits := range n.Conjuncts() {
		names = append(names, limits.Required...)
	}
	return names
}

func childNames(n *crd.Node) []string {
	names := make([]string, len(n.Children))
	for i, child := range n.Children {
		names[i] = child.Name
	}
	return names
}

func reportRequired(p *check.Pass, v *crd.Version, n *crd.Node, name, format string, args ...any) *check.Finding {
	f := p.ReportField(v, n, "required", format, args...)
	f.Field = crd.JoinField(n.Field(), name)
	witness.For(p, v).ShowRefusal(f, witness.Plan{{Node: n}}, func(broken *crd.Violation) bool {
		return broken.Node == n && (broken.Keyword == "required" || broken.Keyword == "allOf")
	})
	return f
}
