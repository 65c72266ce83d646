// Package message words findings for the places where Kubernetes shows text: denials, warnings and Events.
package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// Lengths are in bytes.
const (
	maxName    = 253
	maxPlace   = 253
	maxLine    = 700
	maxObjects = 400
)

// Select drops the notes and puts errors first, since a long list is cut short. It works in place.
func Select(findings []check.Finding) []check.Finding {
	findings = slices.DeleteFunc(findings, func(finding check.Finding) bool { return finding.Severity < check.Warning })
	slices.SortStableFunc(findings, func(a, b check.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return findings
}

// Place says where in the custom resource a finding is. A finding about the whole CRD is at "spec".
func Place(finding *check.Finding) string {
	return printable(cmp.Or(strings.TrimSpace(finding.Version+" "+finding.Field), "spec"), maxPlace)
}

// Describe says what is wrong and what to change. It leaves out the command that accepts the finding.
func Describe(finding *check.Finding) string {
	line := fmt.Sprintf("crdguard %s: %s", label(finding), Line(finding.Message))
	if affected := finding.Affected; affected != nil && len(affected.Examples) > 0 {
		line += "; objects: " + printable(strings.Join(affected.Examples, ", "), maxObjects)
		if more := affected.Count - len(affected.Examples); more > 0 {
			line += fmt.Sprintf(" and %d more", more)
		}
	}
	if finding.Note != "" {
		line += "; note: " + Line(finding.Note)
	}
	if help := finding.Advice(); help != "" {
		line += "; help: " + Line(help)
	}
	return line
}

// Line makes any text one printable line of bounded length. The API server drops a warning that is not printable.
func Line(input string) string { return printable(input, maxLine) }

func printable(input string, limit int) string { return text.Cut(text.Printable(input), limit) }

func label(finding *check.Finding) string {
	return fmt.Sprintf("%s[%s]", finding.Severity, finding.Check)
}

// listPlaces gives the check and place of the first few findings, and counts the others.
func listPlaces(findings []check.Finding) string {
	places := make([]string, len(findings))
	for i := range findings {
		places[i] = label(&findings[i]) + " at " + Place(&findings[i])
	}
	return text.List(places)
}

func omitted(count int) string {
	return fmt.Sprintf("crdguard found %d more; `crdguard diff --cluster` on the manifest lists them all", count)
}

// isAboutChange tells what an update or a deletion does from what is wrong with the CRD itself.
func isAboutChange(finding *check.Finding) bool {
	return strings.HasPrefix(finding.Check, "upgrade-") || finding.Check == "crd-deleted"
}

// nameForShell returns a CRD's name for a command that someone may paste. The name in a review can be any text.
func nameForShell(name string) string {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "NAME"
	}
	return name
}
