package cli

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/rules"
)

func newCost() *cobra.Command {
	command := &cobra.Command{
		Use:   "cost PATH...",
		Short: "Show each CEL rule's share of its budget, and bounds that make it fit",
		Long: `Estimate the cost of each CEL rule as the API server does. For a rule or schema
that is over or near its budget, compute bounds that make it fit.

The formats other than text and json hold the findings only.`,
		Example: "  crdguard cost config/crd",
		Args:    Needs(PathsArgument),
	}
	s := NewSession(command, report.Formats...).WithFiles().WithSource()
	command.RunE = func(command *cobra.Command, paths []string) error {
		files := s.Find(paths...)
		var costs []rules.SchemaCost
		work := func(runner *run.Runner) (err error) {
			costs, err = runner.Cost(command.Context(), files)
			return err
		}
		return s.Run(work, func(result *report.Report) error { return s.writeCosts(command, costs, result) })
	}
	return command
}

func (s *Session) writeCosts(command *cobra.Command, costs []rules.SchemaCost, result *report.Report) error {
	if s.Output == report.JSON {
		return report.WriteJSON(command.OutOrStdout(), struct {
			Schemas []rules.SchemaCost `json:"schemas"`
			*report.Report
		}{costs, result})
	}
	if s.Output != report.Text {
		return s.ToOutput(result)
	}
	out := bufio.NewWriter(command.OutOrStdout())
	if len(costs) == 0 {
		fmt.Fprintf(out, "No CEL rules to estimate in %s.\n", report.Count(result.Summary.CRDs, "CRD"))
	}
	for i := range costs {
		writeSchemaCost(out, &costs[i], s.Palette())
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return s.ToErrors(result)
}

// writeSchemaCost leaves errors to out, which keeps the first.
func writeSchemaCost(out *bufio.Writer, cost *rules.SchemaCost, palette report.Palette) {
	fmt.Fprintf(out, "%s costs %s, %s of the schema budget\n\n",
		palette.Paint(report.Bold, text.Printable(cost.CRD+" "+strings.Join(cost.Versions, ", "))),
		text.Thousands(cost.Total), share(cost.Total, cost.Budgets.Schema))

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "COST\tRUNS\tTOTAL\tOF SCHEMA\tOF RULE BUDGET\t")
	for _, rule := range cost.Rules {
		source := text.Shorten(rule.Source)
		if rule.Key != "rule" {
			source = rule.Key + " " + source
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t %s  %s\n",
			text.Thousands(rule.Cost), text.Thousands(rule.Runs), text.Thousands(rule.Total),
			share(rule.Total, cost.Budgets.Schema), share(rule.Total, cost.Budgets.Rule), bar(rule.Total, cost.Budgets.Rule, palette),
			text.Printable(fieldLabel(rule.Field)+": "+source))
	}
	_ = table.Flush()
	fmt.Fprintln(out)
	if cost.Advice != nil {
		writeAdvice(out, cost)
	}
}

func writeAdvice(out io.Writer, cost *rules.SchemaCost) {
	advice := cost.Advice
	if len(advice.Bounds) > 0 {
		fmt.Fprintf(out, "  With these bounds the schema costs %s, %s of its budget:\n\n", text.Thousands(advice.Total), share(advice.Total, cost.Budgets.Schema))
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "  FIELD\tBOUND\tNOW\tKUBEBUILDER MARKER")
		for _, bound := range advice.Bounds {
			now := "none"
			if bound.Current != nil {
				now = fmt.Sprint(*bound.Current)
			}
			fmt.Fprintf(table, "  %s\t%s: %d\t%s\t%s\n", text.Printable(fieldLabel(bound.Field)), bound.Keyword, bound.Value, now, bound.Marker)
		}
		_ = table.Flush()
		fmt.Fprintln(out)
	}
	if !advice.Fits {
		fmt.Fprint(out, "  No bounds make every rule fit; simplify or split the costliest.\n\n")
	}
}

func fieldLabel(field string) string {
	if field == "" {
		return "(root)"
	}
	return field
}

func share(cost, budget uint64) string {
	switch ratio := float64(cost) / float64(budget); {
	case ratio >= 1e6:
		return ">1,000,000x"
	case ratio >= 10:
		return text.Thousands(uint64(ratio)) + "x"
	case ratio > 0 && ratio < 0.001:
		return "<0.1%"
	default:
		// Rounding up keeps a cost that is over its budget from showing as 100%.
		return fmt.Sprintf("%.1f%%", math.Ceil(float64(cost)*1000/float64(budget))/10)
	}
}

func bar(cost, budget uint64, palette report.Palette) string {
	const cells = 10
	percent, style := 100*float64(cost)/float64(budget), report.Green
	if cost > budget {
		style = report.Red
	} else if percent > rules.WarnPercent {
		style = report.Yellow
	}
	filled := int(math.Round(min(percent, 100) * cells / 100))
	return palette.Paint(style, strings.Repeat("█", filled)) + strings.Repeat("░", cells-filled)
}
