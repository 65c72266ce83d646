package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/suite"
	"github.com/crdguard/crdguard/internal/core/text"
)

// write writes the report. A run in which a case could not be read ends as one that could not run.
func (t *testCommand) write(result *report.Report) error {
	result.Checks, result.Remarks = append(result.Checks, suite.Checks...), t.remarks()
	if err := t.writeReport(result); err != nil {
		return err
	}
	if t.blocking > 0 {
		return fmt.Errorf("not every case was run, because of %s in the input", report.Count(t.blocking, "mistake"))
	}
	return nil
}

func (t *testCommand) remarks() []string {
	var remarks []string
	for _, trips := range t.roundTrips {
		remarks = append(remarks, text.Printable(fmt.Sprintf("Converted %s of %s from %s to %s and back.",
			report.Count(trips.Objects, "object"), trips.CRD, trips.From, trips.To)))
	}
	if t.coverage != nil {
		remarks = append(remarks, fmt.Sprintf("Covered %s.", t.coverage))
	}
	if t.generated != nil {
		remarks = append(remarks, fmt.Sprintf("Generated %s, leaving %s not covered.",
			report.Count(t.generated.Cases, "case"), report.Count(len(t.generated.Uncovered), "rule")))
		for _, r := range t.generated.Uncovered {
			remarks = append(remarks, "  "+r.DescribeGap())
		}
	}
	return remarks
}

func (t *testCommand) writeReport(result *report.Report) error {
	out := t.command.OutOrStdout()
	if t.Output == report.JSON {
		return report.WriteJSON(out, struct {
			*report.Report
			Coverage   *suite.Coverage    `json:"coverage,omitempty"`
			Generated  *suite.Generated   `json:"generated,omitempty"`
			RoundTrips []suite.RoundTrips `json:"roundTrips,omitempty"`
		}{result, t.coverage, t.generated, t.roundTrips})
	}
	if t.generated != nil {
		if _, err := io.WriteString(out, t.generated.Suites); err != nil {
			return err
		}
	}
	if t.generate {
		out = t.command.ErrOrStderr()
	}
	palette := t.color.palette(out)
	if t.Output == report.Text && t.showCoverage {
		if err := writeCoverage(out, t.coverage, palette); err != nil {
			return err
		}
	}
	return result.Write(out, t.Output, palette)
}

// writeCoverage writes a table for each schema.
func writeCoverage(to io.Writer, coverage *suite.Coverage, palette report.Palette) error {
	// A buffered writer keeps its first error for Flush.
	out := bufio.NewWriter(to)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	seen := map[bool]string{true: "yes", false: "NO"}
	var lastHeading string
	for _, r := range coverage.Rules {
		heading := text.Printable(r.CRD + " " + strings.Join(r.Versions, ", "))
		if heading != lastHeading {
			if lastHeading != "" {
				fmt.Fprintln(table)
			}
			fmt.Fprintf(table, "%s\n  PASSED\tREFUSED\tPLACE\tRULE\n", palette.Paint(report.Bold, heading))
			lastHeading = heading
		}
		rule := fieldLabel(r.Field) + ": " + text.Shorten(text.OneLine(r.Rule))
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", seen[r.Passed], seen[r.Refused], text.Printable(r.Place()), text.Printable(rule))
	}
	if lastHeading != "" {
		fmt.Fprintln(table)
	}
	_ = table.Flush()
	return out.Flush()
}
