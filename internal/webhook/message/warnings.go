package message

import (
	"fmt"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

const (
	// maxWarningBytes stays under the 4,096 past which the API server cuts every warning to 256, with room for others'.
	maxWarningBytes = 3600
	// maxLinesPerCheck is how many warnings of one check about an update get a line each.
	maxLinesPerCheck = 3
)

// warningLine is a warning that stands for some findings.
type warningLine struct {
	text     string
	findings int
}

// Warnings words selected findings for whoever installs a CRD, in no more text than the API server passes on whole.
// Each line names the CRD, since Helm does not.
func Warnings(name string, findings []check.Finding) []string {
	var warnings []string
	room, left := maxWarningBytes, len(findings)
	for _, line := range warningLines(name, findings) {
		room -= len(line.text)
		if room < 0 {
			return append(warnings, printable(name, maxName)+": "+omitted(left))
		}
		warnings = append(warnings, line.text)
		left -= line.findings
	}
	return warnings
}

// warningLines gives a line of its own to each finding that may need a decision, and sums up the rest.
func warningLines(name string, findings []check.Finding) []warningLine {
	var lines []warningLine
	var aboutSchema []check.Finding
	var changeChecks []string
	aboutChange := map[string][]check.Finding{}
	for i := range findings {
		f := &findings[i]
		switch {
		case f.Severity == check.Error || f.Check == engine.CheckCrashed.Name:
			lines = append(lines, fullLine(name, f))
		case isAboutChange(f):
			if aboutChange[f.Check] == nil {
				changeChecks = append(changeChecks, f.Check)
			}
			aboutChange[f.Check] = append(aboutChange[f.Check], *f)
		default:
			aboutSchema = append(aboutSchema, *f)
		}
	}
	for _, checkName := range changeChecks {
		lines = append(lines, changeLines(name, aboutChange[checkName])...)
	}
	if len(aboutSchema) > 0 {
		command := fmt.Sprintf("`crdguard check` on the manifest, or `crdguard audit %s`,", nameForShell(name))
		lines = append(lines, summaryLine(name, aboutSchema, "warnings about the schema", command))
	}
	return lines
}

// changeLines words the warnings of one check about an update.
func changeLines(name string, findings []check.Finding) []warningLine {
	const command = "`crdguard diff OLD NEW` on the manifests"
	switch {
	case findings[0].Check == "upgrade-breaking":
		return []warningLine{summaryLine(name, findings, "breaking changes that harm no stored object", command)}
	case len(findings) > maxLinesPerCheck:
		return []warningLine{summaryLine(name, findings, "changes of one kind", command)}
	}
	lines := make([]warningLine, len(findings))
	for i := range findings {
		lines[i] = fullLine(name, &findings[i])
	}
	return lines
}

func fullLine(name string, finding *check.Finding) warningLine {
	return warningLine{fmt.Sprintf("%s %s: %s", printable(name, maxName), Place(finding), Describe(finding)), 1}
}

func summaryLine(name string, findings []check.Finding, what, command string) warningLine {
	name, first := printable(name, maxName), &findings[0]
	if len(findings) == 1 {
		return warningLine{fmt.Sprintf("%s %s: crdguard %s: %s; %s shows more", name, Place(first), label(first), Line(first.Message), command), 1}
	}
	return warningLine{fmt.Sprintf("%s has %d %s: crdguard %s; %s shows more", name, len(findings), what, listPlaces(findings), command), len(findings)}
}
