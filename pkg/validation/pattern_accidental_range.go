package validation

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/pkg/check"
)

var patternAccidentalRange = &pass.Check{
	Name:     "pattern-accidental-range",
	Severity: check.Warning,
	Summary:  "A class in a pattern has a range that was not meant.",
	Explanation: "A hyphen between two characters of a class forms a range: [.-_] has the digits and capitals, and no hyphen. " +
		"[A-z] has six punctuation marks between the cases. Classes that spell out parts of ASCII, such as [ -~], are " +
		"not reported.",
	Example: `file: {type: string, pattern: '^[a-z.-_]+$'}`,
	Remedy:  "Escape the hyphen, or put it last in the class. Write A-Za-z for letters.",
	Propose: proposePattern(pattern.AccidentalRange),
	Run: patternMistake{
		find: pattern.AccidentalRange,
		describe: func(source, part string) string {
			return fmt.Sprintf("in the pattern %s, %s is a range of all the characters between its ends", source, part)
		},
		refuses: true,
		accepts: true,
	}.run,
}
