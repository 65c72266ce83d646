package validation

import (
	"fmt"
	"math"
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var boundsImpossible = &pass.Check{
	Name:     "schema-bounds-impossible",
	Severity: check.Error,
	Summary:  "A field's bounds leave no valid value.",
	Explanation: "A lower bound is above the upper one, no whole number or multiple lies between them, the pattern " +
		"matches no string of an allowed length, or an object must have more or fewer properties than it can. The API server accepts the CRD and refuses every value.",
	Example: `rate: {type: integer, minimum: 100, maximum: 10}`,
	Remedy:  "Correct the bounds.",
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if n.ValueValidation == nil {
				continue
			}
			keyword, reason := impossibleSize(n)
			if keyword == "" {
				keyword, reason = impossibleRange(n)
			}
			if keyword != "" {
				reportNoValue(p, ownSite(v, n), keyword, reason)
			}
		}
		findImpossiblePatterns(p)
	},
}

func reportNoValue(p *pass.Pass, s site, keyword, reason string) *check.Finding {
	f := s.report(p, keyword, "no value of %s is valid: %s", s.node.Label(), reason)
	f.Note, f.Help = "the API server refuses every object that sets the field", "correct the bounds"
	f.Confined = p.Confined(s.version, s.node)
	p.Builder(s.version).ShowRefusal(f, sample.Plan{{Node: s.node}}, refusalOf(s.node))
	return f
}

func impossibleSize(n *schema.Node) (keyword, reason string) {
	keywords := n.Sized()
	minKeyword, maxKeyword := keywords[0], keywords[1]
	least, most := n.SizeRange()
	required := int64(len(slices.Compact(slices.Sorted(slices.Values(n.Limits.Required)))))
	switch {
	case n.Type != "string" && n.Type != "array" && n.Type != "object":
		return "", ""
	case least > most:
		return minKeyword, fmt.Sprintf("%s %d is above %s %d", minKeyword, least, maxKeyword, most)
	case n.Type == "object" && required > most:
		return maxKeyword, fmt.Sprintf("it requires %d properties, and maxProperties is %d", required, most)
	case n.Closed() && !n.IsResource() && least > int64(len(n.Children)):
		return minKeyword, fmt.Sprintf("minProperties is %d, and it declares only %d", least, len(n.Children))
	case n.ListType() == "set" && n.Item != nil && len(n.Item.Limits.Enum) > 0 && least > int64(len(n.Item.Limits.Enum)):
		return minKeyword, fmt.Sprintf("minItems is %d, and the set has only %d values to choose from", least, len(n.Item.Limits.Enum))
	default:
		return "", ""
	}
}

func impossibleRange(n *schema.Node) (keyword, reason string) {
	if n.Type != "integer" && n.Type != "number" {
		return "", ""
	}
	if step := n.Limits.MultipleOf; step != nil && *step <= 0 {
		return "multipleOf", "multipleOf must be above 0"
	}
	for _, lower := range n.Conjuncts() {
		for _, upper := range n.Conjuncts() {
			if lower.Minimum == nil || upper.Maximum == nil {
				continue
			}
			least, most := *lower.Minimum, *upper.Maximum
			if least > most {
				return "minimum", fmt.Sprintf("the minimum %s is above the maximum %s", text.Show(least), text.Show(most))
			}
			if least == most && (lower.ExclusiveMinimum || upper.ExclusiveMaximum) ||
				n.Type == "integer" && noMultipleBetween(n, least, most, lower.ExclusiveMinimum, upper.ExclusiveMaximum) {
				return "minimum", fmt.Sprintf("no allowed number lies between %s and %s", text.Show(least), text.Show(most))
			}
		}
	}
	return "", ""
}

// noMultipleBetween speaks only of whole bounds that floats hold exactly; the API server rounds others.
func noMultipleBetween(n *schema.Node, least, most float64, aboveLeast, belowMost bool) bool {
	step := 1.0
	if n.Limits.MultipleOf != nil {
		step = *n.Limits.MultipleOf
	}
	if slices.ContainsFunc([]float64{least, most, step}, func(x float64) bool { return x != math.Trunc(x) || math.Abs(x) > 1<<52 }) {
		return false
	}
	first := math.Ceil(least/step) * step
	if aboveLeast && first == least {
		first += step
	}
	return first > most || belowMost && first == most
}
