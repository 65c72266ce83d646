package validation

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var enumImpossible = &pass.Check{
	Name:     "schema-enum-impossible",
	Severity: check.Warning,
	Summary:  "An enum lists a value that the field's other constraints refuse.",
	Explanation: "The value has another type, or breaks a pattern, a bound or a second enum. Unquoted on, off, yes and " +
		"no become booleans in YAML, and an enum meant for a list's items is often put on the list. It is an error " +
		"if no listed value is valid.",
	Example: `mode: {type: string, enum: [auto, true, false]}`,
	Remedy:  "Quote or remove the value, move the enum to items, or relax the other constraint.",
	Propose: proposeMovingToItems,
	Run: func(p *pass.Pass) {
		enumsOf := map[*schema.Node][]site{}
		for _, s := range sitesOf(p) {
			if len(s.limits.Enum) > 0 && !s.alternative {
				enumsOf[s.node] = append(enumsOf[s.node], s)
			}
		}
		for _, n := range p.Nodes() {
			if enums := enumsOf[n]; len(enums) > 0 {
				checkEnums(p, enums)
			}
		}
	},
}

// checkEnums takes the enums that every value of one field must be in.
func checkEnums(p *pass.Pass, enums []site) {
	v, n := enums[0].version, enums[0].node
	refused, usable := refusedValues(enums)
	first, second, disjoint := disjointEnums(enums)
	var f *check.Finding
	switch {
	case disjoint:
		f = second.report(p, "enum", "the enums %s and %s of %s have no value in common", showEnum(first), showEnum(second), n.Label())
		f.Help = "keep one enum; a generator writes two where both the field and its type have one"
		if len(refused) == 0 {
			refused = schema.EnumValues(first.limits.Enum)
		}
	case len(refused) > 0:
		f = reportRefusedValues(p, enums[0], refused)
	default:
		return
	}
	f.SetCause(refused...)
	if disjoint || !usable {
		f.Severity, f.Note = check.Error, "no listed value is valid, so the API server refuses every object that sets the field"
		f.Confined = p.Confined(v, n)
	}
	p.Builder(v).ShowRefusal(f, sample.Plan{{Node: n, Op: sample.Set, Value: refused[0]}}, refusalOf(n))
}

// refusedValues returns the listed values that the field's own schema refuses, and whether it allows any.
func refusedValues(enums []site) (refused []any, usable bool) {
	seen := map[string]bool{}
	for _, s := range enums {
		for _, value := range schema.EnumValues(s.limits.Enum) {
			if value == nil {
				continue // Generators list null for a nullable field, and mean no more by it.
			}
			violations := s.node.ViolationsOfListed
			if s.holder != s.node {
				violations = s.node.Violations
			}
			if len(violations(value)) == 0 {
				usable = true
			} else if shown := text.ShowWhole(value); !seen[shown] {
				seen[shown] = true
				refused = append(refused, value)
			}
		}
	}
	return refused, usable
}

// disjointEnums looks for an enum that shares no value with the first.
func disjointEnums(enums []site) (first, second site, found bool) {
	if len(enums) < 2 {
		return site{}, site{}, false
	}
	listed := map[string]bool{}
	for _, value := range enums[0].limits.Enum {
		listed[text.ShowWhole(value.Object)] = value.Object != nil
	}
	for _, other := range enums[1:] {
		if !slices.ContainsFunc(schema.EnumValues(other.limits.Enum), func(value any) bool { return listed[text.ShowWhole(value)] }) {
			return enums[0], other, true
		}
	}
	return site{}, site{}, false
}

func showEnum(s site) string { return text.Show(schema.EnumValues(s.limits.Enum)) }

func reportRefusedValues(p *pass.Pass, s site, refused []any) *check.Finding {
	shown := make([]string, len(refused))
	for i, value := range refused {
		shown[i] = text.Show(value)
	}
	broken := s.node.Violations(refused[0])[0]
	f := s.report(p, "enum", "the enum's %s can never be used: %s %s", text.List(shown), shown[0], broken.Reason())
	_, isBool := refused[0].(bool)
	switch {
	case broken.Keyword == "type" && s.node.Type == "array":
		f.Help = "move the enum to the list's items"
	case broken.Keyword == "type" && isBool:
		f.Help = "quote the values; YAML reads unquoted y, n, yes, no, on and off as booleans"
	default:
		f.Help = "remove the value, or relax the constraint that refuses it"
	}
	return f
}
