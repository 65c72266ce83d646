package validation

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/pkg/check"
)

var patternAlternation = &pass.Check{
	Name:     "pattern-alternation-escapes-anchors",
	Severity: check.Warning,
	Summary:  "A pattern's ^ and $ hold only for its first and last alternative.",
	Explanation: "A bar outside any group splits the whole pattern, so ^a|b$ means a string that starts with a or ends in b. Any" +
		" text around a valid value passes.",
	Example: `timeout: {type: string, pattern: '^[0-9]+s|Never$'}`,
	Remedy:  "Put the alternatives in a group: ^(a|b)$.",
	Propose: proposePattern(pattern.AlternationEscapesAnchors),
	Run: patternMistake{
		find: pattern.AlternationEscapesAnchors,
		describe: func(source, _ string) string {
			return fmt.Sprintf("the anchors of the pattern %s do not hold for all its alternatives", source)
		},
		accepts: true,
	}.run,
}
