package report

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crdguard/crdguard/internal/core/text"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTotals
	Timestamp string      `xml:"timestamp,attr,omitempty"`
	Cases     []junitCase `xml:"testcase"`
	Output    string      `xml:"system-out,omitempty"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitFailure `xml:"failure"`
	Error   *junitFailure `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a suite for each file, or each CRD of an audit, and in it a case for each finding.
func (r *Report) writeJUnit(out *bufio.Writer) error {
	findings := map[string][]*Finding{}
	for _, file := range r.Files {
		findings[file] = nil
	}
	for _, row := range r.ByCRD {
		findings[joinWords(": ", row.Context, row.Name)] = nil
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.Mismatch != nil {
			continue // It stands with its test case.
		}
		name := cmp.Or(f.File, joinWords(": ", f.Context, f.CRD))
		findings[name] = append(findings[name], f)
	}

	all := junitSuites{junitTotals: junitTotals{Name: "crdguard"}, Suites: r.junitCases()}
	for _, name := range slices.Sorted(maps.Keys(findings)) {
		all.Suites = append(all.Suites, r.junitSuite(text.Printable(name), findings[name]))
	}
	for _, suite := range all.Suites {
		all.Tests += suite.Tests
		all.Failures += suite.Failures
	}
	if len(r.Clusters) > 0 || len(r.Incomplete) > 0 {
		suite := r.junitRun()
		all.Suites = append(all.Suites, suite)
		all.Tests += suite.Tests
		all.Errors += suite.Errors
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = out.WriteString(xml.Header + string(text) + "\n")
	return err
}

// junitRun is a suite that says what was read and when, with an error for each part that was not.
func (r *Report) junitRun() junitSuite {
	suite := junitSuite{
		junitTotals: junitTotals{Name: "clusters", Tests: len(r.Incomplete), Errors: len(r.Incomplete)},
		Timestamp:   r.Time.Format("2006-01-02T15:04:05"), Output: strings.Join(r.heading(), "\n"),
	}
	for i, cause := range r.Incomplete {
		failure := &junitFailure{Message: text.Printable(cause), Type: "incomplete"}
		suite.Cases = append(suite.Cases, junitCase{Name: "incomplete " + strconv.Itoa(i+1), Class: suite.Name, Error: failure})
	}
	return suite
}

func (r *Report) junitSuite(name string, findings []*Finding) junitSuite {
	suite := junitSuite{junitTotals: junitTotals{Name: name, Tests: max(len(findings), 1)}}
	if len(findings) == 0 {
		suite.Cases = []junitCase{{Name: "crdguard", Class: name}}
	}
	// Some CI systems show only one of the cases that share a name.
	repeats := map[string]int{}
	for _, f := range findings {
		c := junitCase{Name: joinWords(" ", f.Check, f.subject()), Class: name, File: text.Printable(f.path()), Line: f.Line}
		if repeats[c.Name]++; repeats[c.Name] > 1 {
			c.Name += " (" + strconv.Itoa(repeats[c.Name]) + ")"
		}
		r.addToJUnit(&suite, &c, f)
		suite.Cases = append(suite.Cases, c)
	}
	return suite
}

// addToJUnit makes a finding the failure of a case, or its output if the finding does not fail the run.
func (r *Report) addToJUnit(suite *junitSuite, c *junitCase, f *Finding) {
	line := joinWords(": ", f.place(), f.Severity.String(), f.Plain())
	if r.fails(f.Severity) {
		c.Failure = &junitFailure{Message: text.Printable(f.Message), Type: f.Check, Text: line}
		suite.Failures++
	} else {
		c.Output = line
	}
}
