package validation

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/pkg/check"
)

var rootItemsField = &pass.Check{
	Name:     "schema-root-items-field",
	Severity: check.Error,
	Summary:  "The schema has a top-level field named items, by which Kubernetes tells a list from an object.",
	Explanation: "kubectl cannot create an object that sets it. Sent in another way, the object is stored although the request " +
		"fails, and kubectl get then breaks for the whole kind. It is a warning if the field cannot be a list: then " +
		"kubectl fails only on those objects.",
	Example: `openAPIV3Schema:
  type: object
  properties:
    items: {type: array, items: {type: string}}`,
	Remedy: "Move the field under spec, or rename it.",
	Run: func(p *pass.Pass) {
		for _, v := range p.Schemas() {
			items := v.Root().Property("items")
			if items == nil {
				continue
			}
			f := p.ReportField(v, items, "", "an object with a top-level field items is taken for a list")
			f.Help = "move the field under spec, or rename it"
			if items.Type != "array" && (items.Type != "" || items.XIntOrString) {
				f.Severity, f.Note = check.Warning, "kubectl can neither create nor get an object that sets the field"
				continue
			}
			f.Note = "a write that sets the field fails and is stored all the same; kubectl get then breaks for the whole kind"
			f.Confined = p.Confined(v, items)
			plan := sample.Plan{{Node: items}}
			if items.Type == "" {
				plan = sample.Plan{{Node: items, Op: sample.Set, Value: []any{}}}
			}
			if object, _, ok := p.Builder(v).Find(plan, nil); ok {
				pass.Attach(f, object, check.Claim{Outcome: check.Refused, Error: "is not a list"})
			}
		}
	},
}
