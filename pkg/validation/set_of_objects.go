package validation

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var setOfObjects = &pass.Check{
	Name:        "schema-set-of-objects",
	Severity:    check.Warning,
	Summary:     "A list of type set has objects or lists as items.",
	Explanation: "A plain create works, and server-side apply of any object with an item in the list fails with an internal error.",
	Example: `links:
  type: array
  x-kubernetes-list-type: set
  items: {type: object, x-kubernetes-map-type: atomic, properties: {name: {type: string}}}`,
	Remedy: "Use x-kubernetes-list-type: map with keys, or atomic.",
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if n.ListType() != "set" || n.Item == nil || n.Item.Type != "object" && n.Item.Type != "array" {
				continue
			}
			f := p.ReportField(v, n, schema.ListTypeKeyword, "server-side apply fails on %s: a set cannot have items of type %s", n.Field(), n.Item.Type)
			f.Help = "use x-kubernetes-list-type: map with keys, or atomic"
			if object, _, ok := p.Builder(v).Find(sample.Plan{{Node: n.Item}}, nil); ok {
				pass.Attach(f, object, check.Claim{Apply: true, Outcome: check.Refused, Error: "associative list"})
			} else {
				f.Severity = check.Note
			}
		}
	},
}
