package report

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// foldSchemaWarnings parts the findings into those that the text lists, and those that only its table shows.
// A finding that fails the run is always listed.
func (r *Report) foldSchemaWarnings() (listed, folded []Finding) {
	if !r.FoldSchemaWarnings || r.fails(check.Warning) {
		return r.Findings, nil
	}
	// A check that runs by itself reads nothing but the CRD's manifest.
	aboutSchemas := map[string]bool{}
	for _, c := range r.Checks {
		aboutSchemas[c.Name] = c.Run != nil
	}
	for _, f := range r.Findings {
		if f.Severity == check.Warning && aboutSchemas[f.Check] {
			folded = append(folded, f)
		} else {
			listed = append(listed, f)
		}
	}
	return listed, folded
}

// writeByCRD writes an audit's table.
func (r *Report) writeByCRD(out *bufio.Writer, folded []Finding) {
	if len(r.ByCRD) == 0 {
		return
	}
	foldedByRow := map[rowKey]map[string]int{}
	for _, f := range folded {
		key := rowKey{f.Context, f.CRD}
		if foldedByRow[key] == nil {
			foldedByRow[key] = map[string]int{}
		}
		foldedByRow[key][f.Check]++
	}

	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	writeRow := func(context, cells, schemaWarnings string) {
		if len(r.Clusters) > 1 {
			cells = context + "\t" + cells
		}
		if len(folded) > 0 {
			cells += "\t" + schemaWarnings
		}
		fmt.Fprintln(table, cells)
	}
	writeRow("CONTEXT", "CRD\tOBJECTS\tERRORS\tWARNINGS\tNOTES", "SCHEMA WARNINGS")
	for _, row := range r.ByCRD {
		cells := fmt.Sprintf("%s\t%s\t%d\t%d\t%d", text.Printable(row.Name), row.objects(), row.Errors, row.Warnings, row.Notes)
		writeRow(text.Printable(row.Context), cells, checksWithCounts(foldedByRow[rowKey{row.Context, row.Name}]))
	}
	_ = table.Flush() // A strings.Builder does not fail.
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
	fmt.Fprintln(out)
}

func checksWithCounts(counts map[string]int) string {
	var checks []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		checks = append(checks, fmt.Sprintf("%s (%d)", name, counts[name]))
	}
	return strings.Join(checks, ", ")
}

func (s *CRDSummary) objects() string {
	switch {
	case !s.Unread:
		return strconv.Itoa(s.Objects)
	case s.Objects > 0:
		return strconv.Itoa(s.Objects) + "+"
	}
	return "unread"
}
