package report

import (
	"fmt"
	"strconv"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// CaseCounts is the part of a summary that a run of test suites adds.
type CaseCounts struct {
	Cases  int `json:"cases"`
	Passed int `json:"passed"`
	Failed int `json:"failed"`
}

// Case is a test case that was run.
type Case struct {
	Suite  string `json:"suite"`
	Name   string `json:"name"`
	File   string `json:"file"`
	Passed bool   `json:"passed"`

	// failure is nil if the case passed, or the baseline hides it.
	failure *Finding
}

// Mismatch puts what a case expected beside what happened.
type Mismatch struct {
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	// Diff has a line that starts with - for each expected value, and with + for each stored one.
	Diff []string `json:"diff,omitempty"`
}

// CountCases makes the report one on test cases, even if there is none.
func (c *Collector) CountCases() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.Summary.CaseCounts = &CaseCounts{}
}

// CasePassed adds a case. Cases keep the order in which they are added, after CountCases.
func (c *Collector) CasePassed(passed Case) {
	c.mu.Lock()
	defer c.mu.Unlock()
	passed.Passed = true
	c.report.Cases = append(c.report.Cases, passed)
	c.report.Summary.Cases++
	c.report.Summary.Passed++
}

// CaseFailed adds a case, and the finding about it.
func (c *Collector) CaseFailed(failed Case, position manifest.Position, finding check.Finding, mismatch Mismatch) {
	listed := c.admit(position.File, []check.Finding{finding})
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range listed {
		f.Line, f.Column, f.Excerpt, f.Mismatch = position.Line, position.Column, position.Excerpt, &mismatch
		failed.failure = &f
		c.report.Findings = append(c.report.Findings, f)
	}
	c.report.Cases = append(c.report.Cases, failed)
	c.report.Summary.Cases++
	c.report.Summary.Failed++
}

func (m *Mismatch) details() []detail {
	if m == nil {
		return nil
	}
	details := []detail{{"expected", m.Expected}, {"actual", m.Actual}}
	for _, line := range m.Diff {
		details = append(details, detail{"diff", line})
	}
	return details
}

func (r *Report) caseTotals() string {
	counts := r.Summary
	totals := fmt.Sprintf("Ran %s: %d passed, %d failed.", Count(counts.Cases, "case"), counts.Passed, counts.Failed)
	if others := counts.Errors - counts.Failed; others > 0 {
		totals += fmt.Sprintf(" Found %s outside the cases.", Count(others, "error"))
	}
	return totals
}

// junitCases returns a JUnit suite for each suite that was run, with the cases that passed too.
func (r *Report) junitCases() []junitSuite {
	var suites []junitSuite
	// Some CI systems show only one of the cases that share a name.
	repeats := map[[2]string]int{}
	for i, ran := range r.Cases {
		if i == 0 || ran.File != r.Cases[i-1].File || ran.Suite != r.Cases[i-1].Suite {
			suites = append(suites, junitSuite{junitTotals: junitTotals{Name: text.Printable(ran.Suite)}})
		}
		suite := &suites[len(suites)-1]
		file := text.Printable((&Finding{Finding: check.Finding{File: ran.File}}).path())
		c := junitCase{Name: text.Printable(ran.Name), Class: suite.Name, File: file}
		key := [2]string{c.Class, c.Name}
		repeats[key]++
		if repeats[key] > 1 {
			c.Name += " (" + strconv.Itoa(repeats[key]) + ")"
		}
		if f := ran.failure; f != nil {
			c.Line = f.Line
			r.addToJUnit(suite, &c, f)
		}
		suite.Cases = append(suite.Cases, c)
		suite.Tests++
	}
	return suites
}
