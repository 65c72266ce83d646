package validation

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// stringLimits is what all the sites of a string ask of every value.
type stringLimits struct {
	least, most int64
	patterns    []string
}

// findImpossiblePatterns is the part of schema-bounds-impossible that is about patterns.
func findImpossiblePatterns(p *pass.Pass) {
	limitsOf := gatherStringLimits(sitesOf(p))
	for _, s := range sitesOf(p) {
		source := s.limits.Pattern
		if source == "" || !holdsStrings(s.node) || len(s.node.Limits.Enum) > 0 {
			continue
		}
		limits := limitsOf[s.node]
		switch {
		case s.alternative || s.node.Type != "string":
			if allowsNothing(p, s, stringLimits{limits.least, limits.most, []string{source}}) {
				f := s.report(p, "pattern", "no string of an allowed length matches the pattern %s", text.Shorten(source))
				f.SetCause(source)
				f.Severity, f.Help = check.Warning, patternHelp(source)
			}
		case source == limits.patterns[0] && allowsNothing(p, s, *limits):
			reason := "no string of an allowed length matches the pattern " + text.Shorten(source)
			if len(limits.patterns) > 1 {
				reason += " together with the field's other patterns"
			}
			reportNoValue(p, s, "pattern", reason).Help = patternHelp(source)
		}
	}
}

func gatherStringLimits(sites []site) map[*schema.Node]*stringLimits {
	limitsOf := map[*schema.Node]*stringLimits{}
	for _, s := range sites {
		if !holdsStrings(s.node) || s.limits.Pattern == "" && s.limits.MinLength == nil && s.limits.MaxLength == nil {
			continue
		}
		limits := limitsOf[s.node]
		if limits == nil {
			limits = &stringLimits{most: schema.Unlimited}
			limitsOf[s.node] = limits
		}
		if s.alternative {
			continue
		}
		if s.limits.MinLength != nil {
			limits.least = max(limits.least, *s.limits.MinLength)
		}
		if s.limits.MaxLength != nil {
			limits.most = min(limits.most, *s.limits.MaxLength)
		}
		if s.limits.Pattern != "" {
			limits.patterns = append(limits.patterns, s.limits.Pattern)
		}
	}
	return limitsOf
}

// allowsNothing reports whether provably no string meets the limits. The search is too slow for every pattern,
// so it runs only where the pattern's shape leaves a doubt.
func allowsNothing(p *pass.Pass, s site, limits stringLimits) bool {
	shape := pattern.ShapeOf(limits.patterns[0])
	if pattern.Valid(limits.patterns[0]) && max(shape.Least, limits.least) > min(shape.Most, limits.most) {
		return true
	}
	if len(limits.patterns) == 1 && limits.least <= max(shape.Least, 1) && !shape.InnerAnchor {
		return false
	}
	patterns := slices.Compact(slices.Sorted(slices.Values(limits.patterns)))
	_, result := p.Builder(s.version).Shortest(stringsOfLength(limits.least, limits.most, patterns))
	return result == pattern.Empty
}

func patternHelp(source string) string {
	if pattern.ShapeOf(source).InnerAnchor {
		return "remove what stands before the ^ or after the $; quote marks and slashes count as part of a pattern"
	}
	return "correct the pattern, or the bounds of the length"
}
