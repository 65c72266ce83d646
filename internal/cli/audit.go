package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
)

func newAudit() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit [CRD...]",
		Short: "Review a cluster's CRDs and their stored objects",
		Long: `Review the installed CRDs, or the named ones, and their stored objects.

The audit only reads. Where it may not list a kind, it says so and goes on.
With -n it reads the objects of that namespace only. With --context repeated, one
report covers all those clusters.`,
		Example: `  crdguard audit
  crdguard audit --context staging brokers.example.com
  crdguard audit --context eu --context us --all-affected -o markdown`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	s := NewSession(command, report.Formats...).WithStoredObjects()
	s.UseCluster, s.fleet = true, true
	skipObjects := command.Flags().Bool("skip-objects", false, "review the CRDs only")
	command.RunE = func(command *cobra.Command, names []string) error {
		work := func(runner *run.Runner) error {
			line := NewProgress(command.ErrOrStderr())
			defer line.Clear()
			show := func(crds, total, objects int64) { line.Show(auditProgress(crds, total, objects)) }
			return runner.Audit(command.Context(), run.AuditInput{Names: names, SkipObjects: *skipObjects, Progress: show})
		}
		return s.Run(work, func(result *report.Report) error {
			// Whoever audits a whole cluster cannot change its vendors' schemas.
			result.FoldSchemaWarnings = len(names) == 0 && !command.Flags().Changed("min-severity")
			return s.ToOutput(result)
		})
	}
	return command
}

func auditProgress(crds, total, objects int64) string {
	of := ""
	if total > 0 {
		of = fmt.Sprintf(" of %d", total)
	}
	return fmt.Sprintf("Audited %d%s CRDs and %s", crds, of, report.Count(int(objects), "stored object"))
}
