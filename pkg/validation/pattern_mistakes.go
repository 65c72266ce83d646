package validation

import (
	"math"
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// patternMistake is one kind of pattern that does not mean what it says. It is reported only with a string
// that the pattern and the one that was meant tell apart.
type patternMistake struct {
	find func(source string) (pattern.Mistake, bool)
	// describe gives the finding's message. It gets the pattern, shortened, and the faulty part.
	describe func(source, part string) string
	// refuses and accepts say which differences count: a good string that is refused, a bad one that is accepted.
	refuses, accepts bool
}

func (kind patternMistake) run(p *pass.Pass) {
	found := map[string]pattern.Mistake{}
	for _, s := range sitesOf(p) {
		source := s.limits.Pattern
		if source == "" || !holdsStrings(s.node) {
			continue
		}
		mistake, seen := found[source]
		if !seen {
			if candidate, ok := kind.find(source); ok {
				mistake = candidate
			}
			found[source] = mistake
		}
		if mistake.Meant != "" {
			kind.report(p, s, mistake)
		}
	}
}

func (kind patternMistake) report(p *pass.Pass, s site, mistake pattern.Mistake) {
	source := s.limits.Pattern
	var proof check.Finding
	proven := kind.refuses && showWronglyRefused(p, &proof, s, mistake) || kind.accepts && showWronglyAccepted(p, &proof, s, mistake)
	if !proven {
		return
	}
	f := s.report(p, "pattern", "%s", kind.describe(text.ShortenAt(source, mistake.Part), mistake.Part))
	f.SetCause(source)
	f.Witness, f.Claim, f.Note = proof.Witness, proof.Claim, proof.Note
	// A pattern is of most use whole, to be copied.
	const longestWhole = 400
	meant := mistake.Meant
	if len(meant) > longestWhole {
		_, meant = text.ShortenBoth(source, meant)
	}
	f.Help = "did you mean " + meant + "?"
}

func showWronglyRefused(p *pass.Pass, f *check.Finding, s site, mistake pattern.Mistake) bool {
	byThePattern := func(broken *schema.Violation) bool {
		return broken.Node == s.holder && (broken.Keyword == "pattern" || len(s.below) > 0 && broken.Keyword == s.below[0])
	}
	value, found := difference(p, s, mistake.Meant, s.limits.Pattern)
	f.Note = "the API server refuses " + text.Show(value)
	return found && p.Builder(s.version).ShowRefusal(f, sample.Plan{{Node: s.node, Op: sample.Set, Value: value}}, byThePattern)
}

func showWronglyAccepted(p *pass.Pass, f *check.Finding, s site, mistake pattern.Mistake) bool {
	value, found := difference(p, s, s.limits.Pattern, mistake.Meant)
	f.Note = "the API server accepts " + text.Show(value)
	return found && showAccepted(p, f, s.version, s.node, value)
}

// difference returns a value for the site's field that one pattern matches and the other does not.
func difference(p *pass.Pass, s site, matching, except string) (value string, found bool) {
	for _, each := range s.node.Limits.Enum {
		if listed, ok := each.Object.(string); ok && pattern.Matches(matching, listed) && !pattern.Matches(except, listed) {
			return listed, true
		}
	}
	if len(s.node.Limits.Enum) > 0 {
		return "", false
	}
	// A difference that shows only in line breaks, as between .* and its anchored form, is none that matters.
	const printable = `^[ -~]*$`
	patterns := []string{matching, printable}
	for _, limits := range s.node.Conjuncts() {
		if limits.Pattern != "" && limits.Pattern != s.limits.Pattern && !slices.Contains(patterns, limits.Pattern) {
			patterns = append(patterns, limits.Pattern)
		}
	}
	least, most := s.node.SizeRange()
	values := stringsOfLength(max(least, 1), most, patterns)
	values.Except = except
	value, result := p.Builder(s.version).Shortest(values)
	return value, result == pattern.Found
}

func stringsOfLength(least, most int64, patterns []string) pattern.Language {
	return pattern.Language{Patterns: patterns, Least: int(min(least, math.MaxInt32)), Most: int(min(most, math.MaxInt32))}
}
