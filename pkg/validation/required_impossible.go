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
		"if the status subresource is on. It then refuses the object for lacking the field.",
	Example: `server:
  type: object
  required: [hostname]
  properties:
    host: {type: string}`,
	Remedy: "Correct the name in required, or declare the field. Never require status.",
	Run: func(p *check.Pass) {
		for v, n := range p.Nodes() {
			for _, name := range requiredNames(n) {
				if n.Property(name) == nil && n.Closed() || n.IsObjectMeta() && !crd.IsObjectMetaField(name) {
					f := reportRequired(p, v, n, name, "%s requires %s, which it cannot hold", n.Label(), name)
					f.Note = "the API server prunes the field, then refuses the object for lacking it"
					f.Help = "declare the field, or take it out of required"
					if known := closest(name, childNames(n)); known != "" {
						f.Help = "did you mean " + known + "?"
					}
				}
			}
		}
		for _, v := range p.Served() {
			if v.HasStatus() {
				findRequiredStatus(p, v)
			}
		}
	},
}

func findRequiredStatus(p *check.Pass, v *crd.Version) {
	root, b := v.Root(), witness.For(p, v)
	status := root.Property("status")
	byKeyword := slices.Contains(requiredNames(root), "status") && (status != nil || !root.Closed())
	byRule := status != nil && slices.ContainsFunc(root.Rules, func(r *crd.Rule) bool {
		if r.Test().Err != nil || r.Test().UsesOldSelf {
			return false
		}
		a := b.Analyze(r, r.Test())
		return a.Ensures([]witness.Condition{{Expr: a.Root(), Want: true}}, witness.Ref{Node: status})
	})
	if byKeyword || byRule {
		f := reportRequired(p, v, root, "status", "no object can be created: status is required, and the status subresource is on")
		f.Note, f.Help = "the API server strips status from every create, then refuses the object for lacking it", "do not require status"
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
		return broken.Node == n && (broken.Keyword == "required" || broken.Keyword == "allOf" || broken.Rule != nil && name == "status")
	})
	return f
}
