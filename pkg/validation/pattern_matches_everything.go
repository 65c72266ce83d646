package validation

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/pkg/check"
)

var patternMatchesEverything = &pass.Check{
	Name:     "pattern-matches-everything",
	Severity: check.Warning,
	Summary:  "A pattern accepts every string.",
	Explanation: "A pattern may match anywhere in a string. One that lacks ^ or $ and can match the empty text therefore matches" +
		" every value. A pattern that says so outright, such as .*, is not reported.",
	Example: `label: {type: string, pattern: '[a-z]*'}`,
	Remedy:  "Put ^ before the pattern and $ after it.",
	Propose: proposePattern(pattern.MatchesEverything),
	Run: patternMistake{
		find: pattern.MatchesEverything,
		describe: func(source, _ string) string {
			return fmt.Sprintf("the pattern %s accepts every string: it is not anchored, and can match no text at all", source)
		},
		accepts: true,
	}.run,
}
