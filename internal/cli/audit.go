package cli

import (
	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
)

func newAudit() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit [CRD...]",
		Short: "Judge a cluster's CRDs and their stored objects",
		Long: `Judge the installed CRDs, or the named ones, and their stored objects.

The audit only reads. Where it may not list a kind, it says so and goes on.
With -n it reads the objects of that namespace only.`,
		Example: `  crdguard audit
  crdguard audit --context staging brokers.example.com`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	o := bindOptions(command, report.Formats...)
	o.useCluster = true
	skipObjects := command.Flags().Bool("skip-objects", false, "judge the CRDs only")
	command.RunE = func(command *cobra.Command, names []string) error {
		work := func(runner *run.Runner) error {
			line := newProgress(command.ErrOrStderr())
			defer line.clear()
			return runner.Audit(command.Context(), run.AuditInput{Names: names, SkipObjects: *skipObjects, Progress: line.show})
		}
		return o.judge(command, &inputs{}, work, o.toOutput(command))
	}
	return command
}
