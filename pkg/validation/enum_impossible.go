package validation

import (
	"slices"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

// EnumImpossible finds listed values that the rest of the schema refuses.
var EnumImpossible = &check.Check{
	Name:     "schema-enum-impossible",
	Severity: check.Warning,
	Summary:  "An enum lists a value that the field's other constraints refuse.",
	Explanation: "The value has another type, or breaks a pattern, a bound or a second enum. Unquoted on, off, yes and " +
		"no become booleans in YAML, and an enum meant for a list's items is often put on the list. It is an error " +
		"if no listed value is valid.",
	Example: `mode: {type: string, enum: [auto, true, false]}`,
	Remedy:  "Quote or remove the value, move the enum to items, or relax the other constraint.",
	Run: func(p *check.Pass) {
		for v, n := range p.Nodes() {
			if len(n.Limits.Enum)+len(n.Limits.AllOf) > 0 {
				checkEnum(p, v, n)
			}
		}
	},
}

func checkEnum(p *check.Pass, v *crd.Version, n *crd.Node) {
	var refused []any
	var names []string
	usable := false
	for _, limits := range n.Conjuncts() {
		for _, value := range crd.EnumValues(limits.Enum) {
			switch {
			case value == nil: // Generators list null for a nullable field, and mean no more by it.
			case len(n.ViolationsOfListed(value)) == 0:
				usable = true
			case !slices.Contains(names[:min(len(names), 64)], crd.Show(value)):
				refused, names = append(refused, value), append(names, crd.Show(value))
			}
		}
	}
	if len(refused) == 0 {
		return
	}
	broken := n.ViolationsOfListed(refused[0])[0]
	f := p.ReportField(v, n, "enum", "the enum's %s can never be used: %s %s", crd.List(names), names[0], broken.Reason())
	f.Help = "remove the value, or relax the constraint that refuses it"
	switch _, isBool := refused[0].(bool); {
	case broken.Keyword == "type" && n.Type == "array":
		f.Help = "move the enum to the list's items"
	case broken.Keyword == "type" && isBool:
		f.Help = "quote the values; YAML reads unquoted y, n, yes, no, on and off as booleans"
	}
	if !usable {
		f.Severity, f.Note = check.Error, "no listed value is valid, so the API server refuses every object that sets the field"
	}
	witness.For(p, v).ShowRefusal(f, witness.Plan{{Node: n, Op: witness.Set, Value: refused[0]}}, witness.Within(n))
}
