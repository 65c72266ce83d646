// Package report writes findings for people and for CI systems. In every format, text from the input stays text.
package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// Report is the result of one run.
type Report struct {
	Findings []Finding `json:"findings"`
	Summary  Summary   `json:"summary"`
	// SkippedKinds breaks down Summary.Skipped.
	SkippedKinds []SkippedKind `json:"skippedKinds,omitempty"`
	// ByCRD is set by an audit.
	ByCRD    []CRDSummary `json:"byCRD,omitempty"`
	Baseline *BaselineUse `json:"baseline,omitempty"`
	// Fixed is what --fix did before the review.
	Fixed []Fixed `json:"fixed,omitempty"`
	// WithoutSource names the CRDs for which --source has no Go type.
	WithoutSource []string `json:"withoutSource,omitempty"`
	// Cases is set by a run of test suites, and Remarks say what else that did.
	Cases   []Case   `json:"cases,omitempty"`
	Remarks []string `json:"-"`
	// Incomplete says why parts of the work were not done.
	Incomplete []string `json:"incomplete,omitempty"`

	// These are set if a cluster was read. A report on files alone is the same on every run.
	Clusters []Cluster `json:"clusters,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Version  string    `json:"crdguardVersion,omitempty"`

	// Files are the inputs that were reviewed.
	Files []string `json:"-"`
	// Checks describes the checks that findings name.
	Checks []*pass.Check `json:"-"`
	// FailOn is the severity from which a finding fails the run, or check.Off if none does.
	FailOn check.Severity `json:"-"`
	// FoldSchemaWarnings makes the text of an audit show warnings about schemas in its table only.
	FoldSchemaWarnings bool `json:"-"`

	showTried bool
}

// Finding is a finding with the line that it points at.
type Finding struct {
	check.Finding
	// Context is set in a report on several clusters.
	Context string `json:"context,omitempty"`
	Excerpt string `json:"-"`
	// Mismatch is set if a test case failed.
	*Mismatch
	// Also holds the same check's other findings at the same line of Go.
	Also []Repeat `json:"also,omitempty"`

	// generated is the place in the CRD of a finding that is shown at its place in Go.
	generated string
}

// Summary counts what was reviewed and found, including findings too mild to be listed.
type Summary struct {
	CRDs    int `json:"crds"`
	Objects int `json:"objects"`
	Skipped int `json:"skipped"`
	// ObjectsTried counts the stored objects that were read.
	ObjectsTried int `json:"objectsTried"`
	*CaseCounts
	Counts
}

// Counts are numbers of findings.
type Counts struct {
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	Notes    int `json:"notes"`
}

func (c *Counts) of(severity check.Severity) *int {
	switch severity {
	case check.Error:
		return &c.Errors
	case check.Warning:
		return &c.Warnings
	default:
		return &c.Notes
	}
}

// SkippedKind counts the objects of a kind that were not reviewed.
type SkippedKind struct {
	// Kind is written like "Deployment.apps".
	Kind  string `json:"kind"`
	Count int    `json:"count"`
}

// CRDSummary is one CRD's part of an audit.
type CRDSummary struct {
	// Context is set in a report on several clusters.
	Context string `json:"context,omitempty"`
	Name    string `json:"name"`
	// Objects is the number of stored objects reviewed. Unread is set if there may be more.
	Objects int  `json:"objects"`
	Unread  bool `json:"unread,omitempty"`
	Counts
}

// Failed reports whether any finding, listed or not, fails the run.
func (r *Report) Failed() bool {
	for severity := check.Note; severity <= check.Error; severity++ {
		if r.fails(severity) && *r.Summary.of(severity) > 0 {
			return true
		}
	}
	return false
}

func (r *Report) fails(severity check.Severity) bool {
	return r.FailOn != check.Off && severity >= r.FailOn
}

// Format is a way to write a report.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	SARIF    Format = "sarif"
	JUnit    Format = "junit"
	GitHub   Format = "github"
	Markdown Format = "markdown"
)

// Formats lists every format, the default first.
var Formats = []Format{Text, JSON, SARIF, JUnit, GitHub, Markdown}

// Write writes the report. Only Text uses the palette.
func (r *Report) Write(to io.Writer, format Format, palette Palette) error {
	// A buffered writer keeps its first error for Flush.
	out := bufio.NewWriter(to)
	if format != JSON && format != JUnit {
		r = r.atSources()
	}
	var err error
	switch format {
	case Text:
		r.writeText(out, palette)
	case JSON:
		err = WriteJSON(out, r)
	case SARIF:
		err = WriteJSON(out, r.sarif())
	case JUnit:
		err = r.writeJUnit(out)
	case GitHub:
		r.writeGitHub(out)
	case Markdown:
		r.writeMarkdown(out)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// totals is the report in one line. It quotes no input.
func (r *Report) totals() string {
	if r.Summary.CaseCounts != nil {
		return r.caseTotals()
	}
	reviewed := Count(r.Summary.CRDs, "CRD")
	if r.Summary.Objects > 0 {
		reviewed += " and " + Count(r.Summary.Objects, "object")
	}
	if r.Summary.CRDs == 0 && r.Summary.Objects > 0 {
		reviewed = Count(r.Summary.Objects, "object")
	}
	var found []string
	for severity := check.Error; severity >= check.Note; severity-- {
		if count := *r.Summary.of(severity); count > 0 {
			found = append(found, Count(count, severity.String()))
		}
	}
	if len(found) == 0 {
		found = []string{"no findings"}
	}
	return fmt.Sprintf("Checked %s: %s.", reviewed, strings.Join(found, ", "))
}

// remarks say what the findings leave out, one printable line each.
func (r *Report) remarks() []string {
	remarks := slices.Clone(r.Remarks)
	if r.showTried {
		remarks = append(remarks, fmt.Sprintf("Tried %s.", Count(r.Summary.ObjectsTried, "stored object")))
	}
	if hidden := r.Summary.Errors + r.Summary.Warnings + r.Summary.Notes - len(r.Findings); hidden > 0 {
		remarks = append(remarks, fmt.Sprintf("Not shown: %s; --min-severity note shows all.", Count(hidden, "finding")))
	}
	if r.Summary.Skipped > 0 {
		remarks = append(remarks, fmt.Sprintf("Skipped %s: %s.", Count(r.Summary.Skipped, "object"), r.skippedKinds()))
	}
	if use := r.Baseline; use != nil {
		remark := fmt.Sprintf("The baseline hides %s.", Count(use.Hidden, "finding"))
		if use.Unused > 0 {
			remark += fmt.Sprintf(" It also lists %s that this run did not find.", Count(use.Unused, "finding"))
		}
		remarks = append(remarks, remark)
	}
	remarks = slices.Concat(remarks, r.sourceRemarks(), r.fixRemarks())
	for _, cause := range r.Incomplete {
		remarks = append(remarks, "Incomplete: "+text.Printable(cause))
	}
	return remarks
}

func (r *Report) skippedKinds() string {
	const maxNamedBytes = 200
	var kinds []string
	named := 0
	for i, skipped := range r.SkippedKinds {
		kind := fmt.Sprintf("%s (%d)", text.Printable(skipped.Kind), skipped.Count)
		if named += len(kind); named > maxNamedBytes {
			rest := "and " + Count(len(r.SkippedKinds)-i, "more kind")
			if i == 0 {
				rest = Count(len(r.SkippedKinds), "kind")
			}
			kinds = append(kinds, rest+" that -o json names")
			break
		}
		kinds = append(kinds, kind)
	}
	return strings.Join(kinds, ", ")
}

// Count writes a number with its noun, such as "2 errors".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
