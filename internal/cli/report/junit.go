package report

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"maps"
	"slices"
	"strconv"

	"github.com/crdguard/crdguard/internal/core/text"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTotals
	Cases []junitCase `xml:"testcase"`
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
		findings[row.Name] = nil
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		name := cmp.Or(f.File, f.CRD)
		findings[name] = append(findings[name], f)
	}

	all := junitSuites{junitTotals: junitTotals{Name: "crdguard"}}
	for _, name := range slices.Sorted(maps.Keys(findings)) {
		suite := r.junitSuite(text.Printable(name), findings[name])
		all.Suites = append(all.Suites, suite)
		all.Tests += suite.Tests
		all.Failures += suite.Failures
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = out.WriteString(xml.Header + string(text) + "\n")
	return err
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
		line := joinWords(": ", f.place(), f.Severity.String(), f.Plain())
		if r.fails(f.Severity) {
			c.Failure = &junitFailure{Message: text.Printable(f.Message), Type: f.Check, Text: line}
			suite.Failures++
		} else {
			c.Output = line
		}
		suite.Cases = append(suite.Cases, c)
	}
	return suite
}
