package validation

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var requiredImpossible = &pass.Check{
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
	Run: func(p *pass.Pass) {
		for _, s := range sitesOf(p) {
			if !s.alternative {
				findRequiredUndeclared(p, s)
			}
		}
		for _, v := range p.Served() {
			if v.HasStatus() {
				findRequiredStatus(p, v)
			}
		}
	},
}

func findRequiredUndeclared(p *pass.Pass, s site) {
	n := s.node
	for _, name := range s.limits.Required {
		pruned := n.Property(name) == nil && n.Closed() || n.IsObjectMeta() && !schema.IsObjectMetaField(name)
		if !pruned {
			continue
		}
		f := reportRequired(p, s, name, "%s requires %s, which it cannot hold", n.Label(), text.Name(name))
		f.Note = "the API server prunes the field, then refuses the object for lacking it"
		f.Help = "declare the field, or take it out of required"
		if known := closest(name, childNames(n)); known != "" {
			f.Help = "did you mean " + known + "?"
		}
	}
}

func findRequiredStatus(p *pass.Pass, v *schema.Version) {
	root := v.Root()
	status := root.Property("status")
	byKeyword := slices.Contains(root.RequiredNames(), "status") && (status != nil || !root.Closed())
	byRule := status != nil && p.RulesRequire(v, status)
	if byKeyword || byRule {
		f := reportRequired(p, ownSite(v, root), "status", "no object can be created: status is required, and the status subresource is on")
		f.Note, f.Help = "the API server strips status from every create, then refuses the object for lacking it", "do not require status"
	}
}

func childNames(n *schema.Node) []string {
	names := make([]string, len(n.Children))
	for i, child := range n.Children {
		names[i] = child.Name
	}
	return names
}

func reportRequired(p *pass.Pass, s site, name, format string, args ...any) *check.Finding {
	v, n := s.version, s.node
	f := s.report(p, "required", format, args...)
	f.SetField(n.Steps().Key(name))
	f.Confined = p.Confined(v, n)
	p.Builder(v).ShowRefusal(f, sample.Plan{{Node: n}}, func(broken *schema.Violation) bool {
		return broken.Node == s.holder && (broken.Keyword == "required" || broken.Keyword == "allOf" || broken.Rule != nil && name == "status")
	})
	return f
}
