package defaulting

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// neverApplied finds defaults below an object that may be left out.
var neverApplied = &pass.Check{
	Name:     "default-not-applied",
	Severity: check.Note,
	Summary:  "A default does not apply when its parent is left out.",
	Explanation: "The API server fills a default only into an object that exists. If the parent is optional and has " +
		"no default of its own, the field stays missing. For status that is so on every new object.",
	Example: `retry:
  type: object
  properties:
    limit: {type: integer, default: 3}`,
	Remedy: "If the field should always be there, give the parent `default: {}`.",
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			var defaulted []*schema.Node
			var names []string
			for _, child := range n.Children {
				if child.HasDefault() {
					defaulted, names = append(defaulted, child), append(names, child.Name)
				}
			}
			if len(defaulted) == 0 || !n.Optional() || n.HasDefault() || n.Required() {
				continue
			}
			f := p.ReportField(v, defaulted[0], "default", "without %s there is no default for %s", n.Field(), text.List(names))
			f.Help = "if the default should always apply, give " + n.Name + " `default: {}`"
			if len(defaulted) > 1 {
				f.SetField(n.Steps())
				f.SetCause("several")
			}
			if b := p.Builder(v); b.Wants(f) {
				b.ShowLoss(f, sample.Plan{{Node: n.Parent}, {Node: n, Op: sample.Remove}}, defaulted[0])
			}
		}
	},
}
