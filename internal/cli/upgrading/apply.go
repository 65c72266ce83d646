package upgrading

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli"
	"github.com/crdguard/crdguard/internal/cli/apply"
	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
	"github.com/crdguard/crdguard/internal/cli/serviceproxy"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/engine"
)

// The results of a run that executes nothing.
const (
	refused apply.Result = "refused"
	planned apply.Result = "planned"
)

var lastLines = map[apply.Result]string{
	refused:          "Refused: nothing was written.",
	planned:          "Dry run: nothing was written.",
	apply.Applied:    "Applied: every CRD is established and served.",
	apply.PutBack:    "Failed: every CRD that was installed is as it was, and no object was rewritten.",
	apply.Unfinished: "Not finished: deal with the errors, and run the same command again.",
}

type applyCommand struct {
	*cobra.Command
	session *cli.Session
	flags   writeFlags

	upgrades []*apply.Upgrade
	result   apply.Result
}

func newApply() *cobra.Command {
	c := &applyCommand{upgrades: []*apply.Upgrade{}, result: refused, Command: &cobra.Command{
		Use:   "apply PATH...",
		Short: "Install or upgrade CRDs, all or none, and migrate their objects where that is needed",
		Long: `Apply the CRDs in files, folders or -, and nothing else of the input.

Every CRD is first reviewed against the stored objects, and tried on the API
server as a dry run. If anything is refused, nothing is written. Where a stored
version goes, the objects are migrated before it is removed.

No CRD and no object is ever deleted. After an interruption, the same command
finishes the job.`,
		Example: `  crdguard apply --dry-run config/crd/bases
  kustomize build config/default | crdguard apply -
  helm template my-release ./chart --include-crds | crdguard apply -`,
		Args: cli.Needs(cli.PathsArgument),
	}}
	c.session = cli.NewSession(c.Command, report.Formats...).WithFiles().WithStoredObjects()
	c.session.UseCluster = true
	c.flags.bind(c.Command)
	c.RunE = func(_ *cobra.Command, paths []string) error {
		files := c.session.FindAsWritten(paths...)
		err := c.session.Run(func(runner *run.Runner) error { return c.run(runner, files) }, c.write)
		// Neither a baseline nor --fail-on makes a refused or unfinished upgrade pass.
		if err == nil && c.result != apply.Applied && c.result != planned {
			return cli.ErrFailed
		}
		return err
	}
	return c.Command
}

func (c *applyCommand) run(runner *run.Runner, files []*manifest.File) error {
	inputs, isComplete, err := runner.ReadCRDs(c.Context(), files)
	if err != nil || !isComplete {
		return err
	}
	log := newStepLog(c.ErrOrStderr())
	defer log.line.Clear()
	plan, err := c.newPlan(runner, log, inputs)
	if err != nil {
		return err
	}
	c.upgrades = plan.Upgrades

	reported := make([]int, len(inputs))
	reportFindings := func() error {
		for i, u := range plan.Upgrades {
			if err := runner.Out.AddIn(inputs[i].Origin, forReport(runner, u.Findings[reported[i]:])); err != nil {
				return err
			}
			reported[i] = len(u.Findings)
		}
		return nil
	}
	if err := reportFindings(); err != nil {
		return err
	}
	for _, u := range plan.Upgrades {
		runner.Out.Tried(u.ObjectsTried)
	}
	if c.session.Output == report.Text {
		log.line.Clear()
		writePlan(c.OutOrStdout(), plan.Upgrades)
	}

	soFar := runner.Out.Report()
	if plan.IsRefused() || soFar.Summary.Errors > 0 || soFar.Failed() {
		return nil
	}
	if c.flags.dryRun {
		c.result = planned
		return nil
	}
	if err := plan.SaveAffected(c.Context()); err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	if c.result, err = plan.Execute(c.Context()); err != nil {
		runner.Out.Incomplete(err)
	}
	return reportFindings()
}

func (c *applyCommand) newPlan(runner *run.Runner, log *stepLog, inputs []run.InputCRD) (*apply.Plan, error) {
	shared, err := c.flags.options(runner, log)
	if err != nil {
		return nil, err
	}
	converter, err := serviceproxy.New(runner.Config)
	if err != nil {
		return nil, err
	}
	engineOptions := runner.Engine.Options
	engineOptions.AllAffected = true

	var manifests []map[string]any
	for _, input := range inputs {
		manifests = append(manifests, input.Manifest)
	}
	return apply.NewPlan(c.Context(), apply.Options{Options: shared, Engine: engine.New(engineOptions), Converter: converter}, manifests)
}

func writePlan(out io.Writer, upgrades []*apply.Upgrade) {
	for _, u := range upgrades {
		fmt.Fprintf(out, "%-9s  %s\n", u.Action, text.Printable(u.CRD))
		for i, step := range u.Steps {
			fmt.Fprintf(out, "%11s%d. %s\n", "", i+1, text.Printable(step))
		}
		for _, path := range u.Kept {
			fmt.Fprintf(out, "%11skeep the cluster's %s\n", "", path)
		}
	}
	fmt.Fprintln(out)
}

func (c *applyCommand) write(result *report.Report) error {
	if c.session.Output == report.JSON {
		return report.WriteJSON(c.OutOrStdout(), struct {
			Result apply.Result     `json:"result"`
			Plan   []*apply.Upgrade `json:"plan"`
			*report.Report
		}{c.result, c.upgrades, result})
	}
	if err := c.session.ToOutput(result); err != nil {
		return err
	}
	out := c.ErrOrStderr()
	if c.session.Output == report.Text {
		out = c.OutOrStdout()
	}
	_, err := fmt.Fprintln(out, lastLines[c.result])
	return err
}
