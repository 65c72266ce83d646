package schemadiff

import (
	"math"
	"strings"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

func holdsStrings(n *schema.Node) bool { return n.Type == "string" || n.Type == "" }

func (c *comparison) comparePatterns(old, next *schema.Node) {
	before, after := old.Limits.Pattern, next.Limits.Pattern
	if after == "" || after == before {
		return
	}
	if before != "" && c.isEmpty(pattern.Language{Patterns: []string{before}, Except: after, Most: math.MaxInt}) {
		return
	}
	change, verb := Change{Keyword: "pattern", New: after}, "gets the pattern"
	if before != "" {
		change.Old, verb = before, "changes its pattern to"
	}
	c.tighten(old, next, change, holdsStrings(old) && !c.alwaysMatches(old, after), "%s %s", verb, text.Shorten(after))
}

// alwaysMatches reports whether every string that a field allowed provably matches a pattern.
func (c *comparison) alwaysMatches(old *schema.Node, source string) bool {
	least, _ := old.SizeRange()
	counterexamples := pattern.Language{Except: source, Least: int(min(least, 1)), Most: math.MaxInt}
	for _, limits := range old.Conjuncts() {
		if limits.Pattern == source {
			return true
		}
		if limits.Pattern != "" {
			counterexamples.Patterns = append(counterexamples.Patterns, limits.Pattern)
		}
	}
	return c.isEmpty(counterexamples)
}

// isEmpty reports whether a language provably has no string.
func (u *update) isEmpty(language pattern.Language) bool {
	const mostPatternSteps = 20_000_000
	key := text.ShowWhole(language)
	empty, searched := u.emptyLanguages[key]
	if searched || u.patternSteps > mostPatternSteps {
		return empty
	}
	_, result, steps := language.Shortest()
	u.patternSteps += steps
	u.emptyLanguages[key] = result == pattern.Empty
	return result == pattern.Empty
}

func (c *comparison) compareFormats(old, next *schema.Node) {
	before, after := old.Limits.Format, next.Limits.Format
	change := Change{Keyword: "format", Old: before, New: after}
	// Validation ignores the dashes in a format's name, and rules do not.
	isRenamed := strings.ReplaceAll(before, "-", "") != strings.ReplaceAll(after, "-", "")
	isWidened := after == "" || next.Type == "integer" && after == "int64" || next.Type == "number" && after == "double"
	isRetyped := before != after && (celsyntax.HasOwnType(old) || celsyntax.HasOwnType(next)) && c.isSeenByRule(next)

	var listed *Change
	switch {
	case !isWidened && (isRenamed || old.TypeName() != next.TypeName()):
		listed = c.tighten(old, next, change, formatMayRefuse(old, next, isRenamed), "must now have the format %s", after)
	case isRetyped:
		listed = c.add(next, change, "changes its format from %q to %q", before, after)
	}
	if isRetyped {
		c.alter(next, retyped, listed)
	}
}

func formatMayRefuse(old, next *schema.Node, isRenamed bool) bool {
	format := next.Limits.Format
	if !holdsStrings(next) || !next.Release().KnowsFormat("string", format) {
		return !fitsFormat(old, next)
	}
	// On a field with no type, a string's format also refuses numbers, booleans and objects.
	if isUntyped(next) && old.Type != "string" {
		return true
	}
	return holdsStrings(old) && isRenamed && format != "password"
}
