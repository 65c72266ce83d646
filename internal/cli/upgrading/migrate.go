package upgrading

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli"
	"github.com/crdguard/crdguard/internal/cli/collector"
	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/text"
)

type migrateCommand struct {
	*cobra.Command
	session *cli.Session
	flags   writeFlags

	mode     writer.Mode
	outcomes []*migrate.Outcome
}

func newMigrate() *cobra.Command {
	c := &migrateCommand{Command: &cobra.Command{
		Use:   "migrate [CRD...]",
		Short: "Rewrite stored objects in their CRD's storage version",
		Long: `Rewrite each stored object in the storage version, move its managedFields off the
old versions, and then trim status.storedVersions. With no names, take every CRD
that needs it.

An object that a rewrite would damage is left alone and reported. The command
can be interrupted at any point, and run again.`,
		Example: `  crdguard migrate --dry-run
  crdguard migrate brokers.example.com`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}}
	c.session = cli.NewSession(c.Command, report.Formats...).WithStoredObjects()
	c.session.UseCluster = true
	c.flags.bind(c.Command)
	c.RunE = func(_ *cobra.Command, names []string) error {
		if c.Flags().Changed("namespace") {
			return errors.New("a migration takes the objects of every namespace, so it has no --namespace")
		}
		collector.Tune(collector.ForWaiting)
		err := c.session.Run(func(runner *run.Runner) error { return c.run(runner, names) }, c.write)
		// Neither a baseline nor --fail-on makes an unfinished migration pass.
		if err == nil && slices.ContainsFunc(c.outcomes, func(o *migrate.Outcome) bool { return !o.Finished }) {
			return cli.ErrFailed
		}
		return err
	}
	return c.Command
}

func (c *migrateCommand) run(runner *run.Runner, names []string) error {
	log := newStepLog(c.ErrOrStderr())
	defer log.line.Clear()
	options, err := c.flags.options(runner, log)
	if err != nil {
		return err
	}
	c.mode = options.Mode
	c.outcomes, err = migrate.Run(c.Context(), options, names)
	if err != nil && len(c.outcomes) == 0 {
		return err
	}
	if err != nil {
		runner.Out.Incomplete(err)
	}
	for _, outcome := range c.outcomes {
		runner.Out.Reviewed(1, outcome.Objects)
		runner.Out.Add(forReport(runner, outcome.Findings))
	}
	return nil
}

func (c *migrateCommand) write(result *report.Report) error {
	out := c.OutOrStdout()
	switch c.session.Output {
	case report.JSON:
		return report.WriteJSON(out, struct {
			Migrations []*migrate.Outcome `json:"migrations"`
			DryRun     bool               `json:"dryRun,omitempty"`
			*report.Report
		}{c.outcomes, c.flags.dryRun, result})
	case report.Text:
		if len(c.outcomes) == 0 {
			_, err := fmt.Fprintln(out, "No CRD needs a migration.")
			return err
		}
		for _, outcome := range c.outcomes {
			fmt.Fprintln(out, text.Printable(outcome.Sentence(c.mode)))
		}
		fmt.Fprintln(out)
	default:
	}
	return c.session.ToOutput(result)
}
