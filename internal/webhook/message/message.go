// Package message words findings for the places where Kubernetes shows a line of text: refusals, warnings and Events.
package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// Lengths are in characters.
const (
	maxPlace = 253
	maxPart  = 700
	maxNames = 400
	// maxWarnings stays under the 4,096 past which the API server cuts every warning to 256, with room for others'.
	maxWarnings = 3600
)

// WholeCRD is the Place of what has no version or field.
const WholeCRD = "spec"

// Select drops the notes and puts errors first, since a long list is cut short. It works in place.
func Select(findings []check.Finding) []check.Finding {
	findings = slices.DeleteFunc(findings, func(finding check.Finding) bool { return finding.Severity < check.Warning })
	slices.SortStableFunc(findings, func(a, b check.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return findings
}

// Place says where in the custom resource a finding is.
func Place(finding *check.Finding) string {
	return shorten(cmp.Or(strings.TrimSpace(finding.Version+" "+finding.Field), WholeCRD), maxPlace)
}

// Describe says what is wrong and how to mend it.
func Describe(finding *check.Finding) string {
	text := fmt.Sprintf("crdguard %s[%s]: %s", finding.Severity, finding.Check, Line(finding.Message))
	if affected := finding.Affected; affected != nil && len(affected.Examples) > 0 {
		text += "; objects: " + shorten(strings.Join(affected.Examples, ", "), maxNames)
		if more := affected.Count - len(affected.Examples); more > 0 {
			text += fmt.Sprintf(" and %d more", more)
		}
	}
	if finding.Note != "" {
		text += "; note: " + Line(finding.Note)
	}
	if finding.Help != "" {
		text += "; help: " + Line(finding.Help)
	}
	return text
}

// Warnings returns as many findings as the API server will pass on whole. Each names the CRD, since Helm does not.
func Warnings(name string, findings []check.Finding) []string {
	var lines []string
	name = shorten(name, maxPlace)
	for i, room := 0, maxWarnings; i < len(findings); i++ {
		text := fmt.Sprintf("%s %s: %s", name, Place(&findings[i]), Describe(&findings[i]))
		if room -= utf8.RuneCountInString(text); room < 0 {
			return append(lines, name+": "+Omitted(len(findings)-i))
		}
		lines = append(lines, text)
	}
	return lines
}

// Omitted stands for the findings that found no room.
func Omitted(count int) string {
	return fmt.Sprintf("crdguard found %d more; `crdguard diff --cluster` on the manifest lists them all", count)
}

// Line makes any text one printable line of bounded length. The API server drops a warning that is not printable.
func Line(text string) string { return shorten(text, maxPart) }

// shorten cuts out the middle, because a command to run stands at the end.
func shorten(line string, limit int) string {
	line = text.Printable(line)
	if utf8.RuneCountInString(line) <= limit {
		return line
	}
	const gap = " ... "
	runes, kept := []rune(line), (limit-len(gap))/2
	return string(runes[:kept]) + gap + string(runes[len(runes)-kept:])
}
