package defaulting

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// wrappedInQuotes finds string defaults whose quote marks have become a part of the value.
var wrappedInQuotes = &pass.Check{
	Name:     "default-wrapped-in-quotes",
	Severity: check.Warning,
	Summary:  "The quote marks around a string default are a part of its value.",
	Explanation: "A generator kept the marks, as controller-gen does with single quotes, so objects are stored with them. " +
		"The check is silent if the schema allows only the quoted form, if the value is a keyword of a content security " +
		"policy, or if the field's name or description speaks of quotes, literals or CEL.",
	Example: `ratio: {type: string, default: "'3:1'"}`,
	Remedy:  `Remove the inner marks. In a kubebuilder marker, write double quotes: +kubebuilder:default="3:1".`,
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if !n.HasDefault() || n.Step == schema.Root {
				continue
			}
			b := p.Builder(v)
			quoted, found := findQuoted(b, n, n.Default.Object)
			if !found {
				continue
			}
			f := p.ReportField(v, n, "default", "the quote marks of %s in the default are stored with it", text.Shorten(quoted))
			f.SetCause(quoted)
			bare, _ := unquoted(quoted)
			f.Help = "make it " + text.Show(bare) + "; in a kubebuilder marker, use double quotes and no others"
			b.ShowValue(f, relyOn(n), n, v)
		}
	},
}

// findQuoted returns the first string in a value of n that has quote marks by mistake.
func findQuoted(b *pass.Builder, n *schema.Node, value any) (quoted string, found bool) {
	if n == nil {
		return "", false // Nothing is known of content that has no schema.
	}
	switch value := value.(type) {
	case string:
		return value, isQuotedByMistake(b, n, value)
	case []any:
		for _, item := range value {
			if quoted, found := findQuoted(b, n.Item, item); found {
				return quoted, true
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if quoted, found := findQuoted(b, n.Key(key), value[key]); found {
				return quoted, true
			}
		}
	}
	return "", false
}

var (
	// securityKeyword matches the sources of a content security policy that are written with their quotes.
	securityKeyword = regexp.MustCompile(`^'(self|none|strict-dynamic|report-sample|(wasm-)?unsafe-[a-z]+|(nonce|sha\d+)-.+)'$`)
	// aboutQuoting matches the name or description of a field that holds quote marks or source code.
	aboutQuoting = regexp.MustCompile(`(?i:quot(e|ing|ation)|literal)|\b(CEL|jq)\b|^(cel[A-Z]\w*|expr|expression)$`)
)

func isQuotedByMistake(b *pass.Builder, n *schema.Node, value string) bool {
	bare, isQuoted := unquoted(value)
	if !isQuoted || securityKeyword.MatchString(value) {
		return false
	}
	field := n.Nearest(func(above *schema.Node) bool { return above.Step == schema.Property })
	if field != nil && (aboutQuoting.MatchString(field.Name) || aboutQuoting.MatchString(field.Description)) {
		return false
	}
	// An enum lists the marks on purpose, and a default that is invalid with them is reported as that.
	return len(n.Limits.Enum) == 0 && len(b.Proofs.Validate(n, value)) == 0 && len(b.Proofs.Validate(n, bare)) == 0
}

var quoteMarks = [][2]string{{`'`, `'`}, {`"`, `"`}, {"‘", "’"}, {"“", "”"}}

// unquoted returns what stands between a pair of quote marks that encloses all of a string.
func unquoted(value string) (bare string, isQuoted bool) {
	for _, marks := range quoteMarks {
		rest, opens := strings.CutPrefix(value, marks[0])
		bare, closes := strings.CutSuffix(rest, marks[1])
		if opens && closes && !strings.Contains(bare, marks[1]) {
			return bare, true
		}
	}
	return value, false
}
