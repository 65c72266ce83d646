package validation

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var stringConstraintOnList = &pass.Check{
	Name:     "schema-string-constraint-on-list",
	Severity: check.Warning,
	Summary:  "A format or pattern stands on a list or map of strings, and not on its items.",
	Explanation: "The API server applies both only to a string, so the items are not checked. It is a note where no bad item " +
		"could be shown to pass.",
	Example: `ranges: {type: array, format: cidr, items: {type: string}}`,
	Remedy:  "Move it to items, or to additionalProperties. With controller-gen, use +kubebuilder:validation:items:Format or items:Pattern.",
	Propose: proposeMovingToItems,
	Run: func(p *pass.Pass) {
		for _, s := range sitesOf(p) {
			if s.limits.Pattern == "" && s.limits.Format == "" || s.node.Element() == nil {
				continue
			}
			item := innermostElement(s.node)
			if item.Type != "string" && !item.XIntOrString {
				continue
			}
			if source := s.limits.Pattern; source != "" && !hasLimit(item, source, "") {
				checkPatternOnList(p, s, item)
			}
			if format := s.limits.Format; format != "" && !namesAnEncoding(format) && format != "byte" && !hasLimit(item, "", format) {
				reportOnList(p, s, item, "format", format, notOfFormat(format))
			}
		}
	},
}

// hasLimit reports whether every value of n is held to the pattern or format that is not empty.
func hasLimit(n *schema.Node, source, format string) bool {
	for _, limits := range n.Conjuncts() {
		if source != "" && limits.Pattern == source || format != "" && limits.Format == format {
			return true
		}
	}
	return false
}

func checkPatternOnList(p *pass.Pass, s site, item *schema.Node) {
	const anyString = ""
	onItem := s
	onItem.node = item
	if value, found := difference(p, onItem, anyString, s.limits.Pattern); found {
		reportOnList(p, s, item, "pattern", s.limits.Pattern, value)
	}
}

func reportOnList(p *pass.Pass, s site, item *schema.Node, keyword, limit, badValue string) {
	f := s.report(p, keyword, "the %s %s checks nothing: it stands on %s, and not on the strings in it", keyword, text.Shorten(limit), s.node.Label())
	f.SetCause(keyword, limit)
	f.Help = fmt.Sprintf("move the %s to the schema of %s", keyword, item.Field())
	if showAccepted(p, f, s.version, item, badValue) {
		f.Note = "the API server accepts " + text.Show(badValue)
	} else {
		f.Severity = check.Note
	}
}
