package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// The hazards of taking a string apart.
var (
	patternTooWide = &hazardKind{
		tag: "unconvertible", when: "is a string that its pattern allows and the conversion does not",
		help: "narrow the pattern, or test for such strings first",
	}
	unconstrainedText = &hazardKind{
		tag: "unconstrained-text", when: "is a string that the conversion cannot read", needsWitness: true,
		help: "give the field a pattern or a format, or test the string first, as in isQuantity(self) && ...",
	}
	tooFewParts = &hazardKind{
		tag: "too-few-parts", failure: "index out of", when: "splits into too few parts", needsWitness: true,
		help: "test the size() of the parts first, or give the field a pattern",
	}
)

// convertible has for each conversion a pattern that all the strings which it takes match. A string that
// does not match is sure to fail.
var convertible = map[string]string{
	"int":       `^[+-]?[0-9]+$`,
	"uint":      `^\+?[0-9]+$`,
	"double":    `[0-9]|(?i:inf|nan)`,
	"duration":  `^[+-]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$`,
	"timestamp": `^[0-9]{4}-`,
	"quantity":  `^[-+0-9.eEinumkKMGTP]+$`,
	"url":       `[:/*]`,
	"ip":        `[.:]`,
	"cidr":      `/`,
	"semver":    `[0-9]`,
}

// conversionError matches the errors of those conversions.
var conversionError = regexp.MustCompile(`(?i)conversion|pars|invalid|quantit|Major\.Minor`)

// inspectConversion looks for a string that a field takes and a conversion of it does not.
func (f *hazardFinder) inspectConversion(function string, operand celsyntax.Ref, add addHazard) {
	n := operand.Node
	takes, converts := convertible[function]
	if !converts || n.Type != "string" && !n.XIntOrString || celsyntax.HasOwnType(n) {
		return
	}
	value, found := f.allowedText(n, nil, takes)
	if !found {
		return
	}
	kind := unconstrainedText
	if n.Limits.Pattern != "" {
		kind = patternTooWide
	}
	add(kind, operand, sample.Edit{Node: n, Op: sample.Set, Value: value})
}

// inspectSplit looks for strings with too few separators for field.split(separator)[index].
func (f *hazardFinder) inspectSplit(split ast.CallExpr, index ast.Expr, add addHazard) {
	operands := celsyntax.Operands(split)
	ref, isRef := f.Ref(operands[0])
	separator, _ := celsyntax.Constant(operands[1]).(string)
	needed, _ := celsyntax.Constant(index).(int64)
	if !isRef || separator == "" {
		return
	}
	if ref.IsKey && needed > 0 {
		add(tooFewParts, ref, sample.Edit{Node: ref.Node, Op: sample.OnlyKey, Key: "a"})
		return
	}
	atLeast := func(count int64) string { return fmt.Sprintf("(?s)(%s.*){%d}", regexp.QuoteMeta(separator), count) }
	// A guard may ask for some separators and still too few, so each count is tried.
	const mostSeparators = 8
	for count := range min(needed, mostSeparators) {
		value, found := f.allowedText(ref.Node, []string{atLeast(count)}, atLeast(count+1))
		if found {
			add(tooFewParts, ref, sample.Edit{Node: ref.Node, Op: sample.Set, Value: value})
		}
	}
}

// allowedText returns a short string that a field allows, which matches some patterns and not the one to avoid.
func (f *hazardFinder) allowedText(n *schema.Node, wanted []string, avoided string) (string, bool) {
	least, most := n.SizeRange()
	least, most = min(max(least, 1), longestTried), min(most, longestTried)
	candidates := append(schema.EnumValues(n.Limits.Enum), strings.Repeat("a", int(least)), f.builder.Minimal(n))
	for _, candidate := range candidates {
		value, isString := candidate.(string)
		lacksOne := slices.ContainsFunc(wanted, func(source string) bool { return !pattern.Matches(source, value) })
		if isString && !lacksOne && !pattern.Matches(avoided, value) && n.Allows(value) {
			return value, true
		}
	}
	language := pattern.Language{Patterns: slices.Clone(wanted), Except: avoided, Least: int(least), Most: int(most)}
	for _, limits := range n.Constraints() {
		if limits.Pattern != "" {
			language.Patterns = append(language.Patterns, limits.Pattern)
		}
	}
	value, result := f.builder.Shortest(language)
	return value, result == pattern.Found && n.Allows(value)
}
