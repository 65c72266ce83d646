package validation

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// BoundsImpossible finds bounds that no value meets.
var BoundsImpossible = &pass.Check{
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
			if keyword == "" {
				keyword, reason = impossiblePattern(p.Builder(v), n)
			}
			if keyword != "" {
				f := p.ReportField(v, n, keyword, "no value of %s is valid: %s", n.Label(), reason)
				f.Note, f.Help = "the API server refuses every object that sets the field", "correct the bounds"
				f.Confined = p.Confined(v, n)
				p.Builder(v).ShowRefusal(f, sample.Plan{{Node: n}}, sample.Within(n))
			}
		}
	},
}

func impossibleSize(n *schema.Node) (keyword, reason string) {
	pair := n.Sized()
	least, most := n.SizeRange()
	required := int64(len(slices.Compact(slices.Sorted(slices.Values(n.Limits.Required)))))
	switch {
	case n.Type != "string" && n.Type != "array" && n.Type != "object":
		return "", ""
	case least > most:
		return pair[0], fmt.Sprintf("%s %d is above %s %d", pair[0], least, pair[1], most)
	case n.Type == "object" && required > most:
		return pair[1], fmt.Sprintf("it requires %d properties, and maxProperties is %d", required, most)
	case n.Closed() && !n.IsResource() && least > int64(len(n.Children)):
		return pair[0], fmt.Sprintf("minProperties is %d, and it declares only %d", least, len(n.Children))
	case n.ListType() == "set" && n.Item != nil && len(n.Item.Limits.Enum) > 0 && least > int64(len(n.Item.Limits.Enum)):
		return pair[0], fmt.Sprintf("minItems is %d, and the set has only %d values to choose from", least, len(n.Item.Limits.Enum))
	default:
		return "", ""
	}
}

// textBeforeAnchor matches patterns such as /^a$/, whose slashes or quotes were meant as delimiters.
var textBeforeAnchor = regexp.MustCompile(`^[^^(|\[\\]+\^`)

func impossiblePattern(b *pass.Builder, n *schema.Node) (keyword, reason string) {
	least, most := n.SizeRange()
	// The search is too slow for every pattern, and lengths this roomy are hardly ever at odds with one.
	const roomy = 32
	if n.Type != "string" || n.Limits.Pattern == "" || len(n.Limits.Enum) > 0 || least <= 1 && most >= roomy && !textBeforeAnchor.MatchString(n.Limits.Pattern) {
		return "", ""
	}
	values := pattern.Language{Patterns: []string{n.Limits.Pattern}, Least: int(min(least, math.MaxInt32)), Most: int(min(most, math.MaxInt32))}
	if _, result := b.Shortest(values); result != pattern.Empty {
		return "", ""
	}
	return "pattern", "no string of an allowed length matches the pattern " + text.Shorten(n.Limits.Pattern)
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
