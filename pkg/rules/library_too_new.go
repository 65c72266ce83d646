package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// LibraryTooNew finds rules that the cluster's release does not compile.
var LibraryTooNew = &pass.Check{
	Name:     "cel-library-too-new",
	Severity: check.Error,
	Summary:  "A rule uses a CEL function that the Kubernetes release does not offer to new rules.",
	Explanation: "A new rule may use only what the release before offered, so that the cluster can be rolled back. " +
		"A rule that the stored CRD already has may stay. --kubernetes-version names the release.",
	Example: `# With --kubernetes-version 1.33
version:
  type: string
  maxLength: 64
  x-kubernetes-validations:
  - rule: isSemver(self)`,
	Remedy: "Write the rule without the function, or require a newer cluster.",
	Run: func(p *pass.Pass) {
		for _, v := range costedVersions(p.CRD) {
			for _, t := range termsFor(p, v) {
				if t.expression.TooNew == nil || isStored(p.Stored, t) {
					continue
				}
				f := t.report(p, v, "Kubernetes %s does not compile the %s `%s`: %s",
					p.CRD.Release, t.key, celrule.ShortenAtError(t.expression.AST.Source().Content(), t.expression.TooNew), t.expression.TooNew)
				f.Note, f.Help = "the API server refuses the CRD", wayAround(t.expression.TooNew)
				first, found := celrule.FirstRelease(t.rule, t.expression)
				switch {
				case found && p.CRD.Release.AtLeast(first):
					f.Help += fmt.Sprintf(", or raise the cluster's minimum compatibility version to %s", first.Compatibility())
				case found:
					f.Help += fmt.Sprintf(", or require Kubernetes %s", first)
				}
			}
		}
	},
}

var undefinedField = regexp.MustCompile(`undefined field '(\w+)'`)

// wayAround says how to write an expression so that an earlier release compiles it.
func wayAround(tooNew error) string {
	if match := undefinedField.FindStringSubmatch(tooNew.Error()); match != nil {
		return fmt.Sprintf("write __%[1]s__ for %[1]s, which is a reserved word in CEL", match[1])
	}
	if strings.Contains(tooNew.Error(), "`") {
		return "write m['a-b'] for a map's key, and a__dash__b for a field"
	}
	return "write it without that function"
}

// isStored reports whether the CRD that is replaced has the expression, which the API server then lets stay.
func isStored(stored *schema.CRD, t *term) bool {
	if t.key == messageKey && !t.rule.Node.Release().Has(schema.StoredMessageExpressions) {
		return false
	}
	return stored != nil && slices.ContainsFunc(stored.Versions, func(v *schema.Version) bool {
		return slices.ContainsFunc(v.Rules(), func(r *schema.Rule) bool {
			return t.key == ruleKey && r.Rule == t.rule.Rule || t.key == messageKey && r.MessageExpression == t.rule.MessageExpression
		})
	})
}
