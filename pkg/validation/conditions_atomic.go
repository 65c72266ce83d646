package validation

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

var conditionsAtomic = &pass.Check{
	Name:     "schema-conditions-atomic",
	Severity: check.Note,
	Summary:  "A list of conditions in the status is atomic.",
	Explanation: "Server-side apply replaces an atomic list as a whole, so two controllers that each apply a condition erase " +
		"each other's. With one writer it does no harm.",
	Example: `openAPIV3Schema:
  type: object
  properties:
    status:
      type: object
      properties:
        conditions:
          type: array
          items: {type: object, properties: {type: {type: string}, status: {type: string}}}`,
	Remedy: "Set x-kubernetes-list-type: map and x-kubernetes-list-map-keys: [type], and require type.",
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if n.Name != "conditions" || n.Item == nil || n.ListType() != "atomic" || !n.InStatus() {
				continue
			}
			if n.Item.Property("type") != nil && n.Item.Property("status") != nil {
				f := p.ReportField(v, n, "", "%s is an atomic list: controllers that apply conditions erase each other's", n.Field())
				f.Help = "set x-kubernetes-list-type: map and x-kubernetes-list-map-keys: [type], and require type"
			}
		}
	},
}
