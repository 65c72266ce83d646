package validation

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/pkg/check"
)

var patternDoubleEscaped = &pass.Check{
	Name:     "pattern-double-escaped",
	Severity: check.Warning,
	Summary:  "A doubled backslash makes a pattern ask for a real backslash.",
	Explanation: "Only double quotes turn \\\\ into one backslash. In plain or single-quoted YAML, and between the backquotes of a" +
		" kubebuilder marker, \\\\. is a backslash and any character. Patterns for Windows paths and quoted text are not " +
		"reported.",
	Example: `interval: {type: string, pattern: '^[0-9]+(\\.[0-9]+)?s$'}`,
	Remedy:  "Write one backslash.",
	Propose: proposePattern(pattern.DoubleEscape),
	Run: patternMistake{
		find: pattern.DoubleEscape,
		describe: func(source, part string) string {
			return fmt.Sprintf("in the pattern %s, %s asks for a real backslash", source, part)
		},
		refuses: true,
	}.run,
}
