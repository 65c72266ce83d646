package validation

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// EnumImpossible finds listed values that the rest of the schema refuses.
var EnumImpossible = &pass.Check{
	Name:     "schema-enum-impossible",
	Severity: check.Warning,
	Summary:  "An enum lists a value that the field's other constraints refuse.",
	Explanation: "The value has another type, or breaks a pattern, a bound or a second enum. Unquoted on, off, yes and " +
		"no become booleans in YAML, and an enum meant for a list's items is often put on the list. It is an error " +
		"if no listed value is valid.",
	Example: `mode: {type: string, enum: [auto, true, false]}`,
	Remedy:  "Quote or remove the value, move the enum to items, or relax the other constraint.",
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if len(n.Limits.Enum)+len(n.Limits.AllOf) > 0 {
				checkEnum(p, v, n)
			}
		}
	},
}

func checkEnum(p *pass.Pass, v *schema.Version, n *schema.Node) {
	var refused []any
	var names []string
	usable := false
	for _, limits := range n.Conjuncts() {
		for _, value := range schema.EnumValues(limits.Enum) {
			switch {
			case value == nil: // Generators list null for a nullable field, and mean no more by it.
			case len(n.ViolationsOfListed(value)) == 0:
				usable = true
			case !slices.Contains(names[:min(len(names), 64)], text.Show(value)):
				refused, names = append(refused, value), append(names, text.Show(value))
			}
		}
	}
	if len(refused) == 0 {
		return
	}
	broken := n.ViolationsOfListed(refused[0])[0]
	f := p.ReportField(v, n, "enum", "the enum's %s can never be used: %s %s", text.List(names), names[0], broken.Reason())
	f.SetCause(refused...)
	f.Help = "remove the value, or relax the constraint that refuses it"
	switch _, isBool := refused[0].(bool); {
	case broken.Keyword == "type" && n.Type == "array":
		f.Help = "move the enum to the list's items"
	case broken.Keyword == "type" && isBool:
		f.Help = "quote the values; YAML reads unquoted y, n, yes, no, on and off as booleans"
	}
	if !usable {
		f.Severity, f.Note = check.Error, "no listed value is valid, so the API server refuses every object that sets the field"
		f.Confined = p.Confined(v, n)
	}
	p.Builder(v).ShowRefusal(f, sample.Plan{{Node: n, Op: sample.Set, Value: refused[0]}}, sample.Within(n))
}
