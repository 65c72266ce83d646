package cli

import (
	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
)

// crdFlags say where the CRDs for custom resources come from.
type crdFlags struct {
	paths    []string
	required bool
}

func bindCRDFlags(command *cobra.Command, o *options) *crdFlags {
	c, flags := new(crdFlags), command.Flags()
	flags.StringArrayVar(&c.paths, "crds", nil, "use the CRDs at this `path` without judging them (repeatable)")
	flags.BoolVar(&o.useCluster, "cluster", false, "use the cluster's CRDs without judging them")
	flags.BoolVar(&c.required, "require-crds", false, "fail on a custom resource that has no CRD")
	return c
}

func (c *crdFlags) input(in *inputs, paths []string) run.CheckInput {
	return run.CheckInput{Files: in.find(paths...), CRDs: in.find(c.paths...), RequireCRDs: c.required}
}

func newCheck() *cobra.Command {
	command := &cobra.Command{
		Use:   "check PATH...",
		Short: "Judge the CRDs and custom resources in files",
		Long: `Judge the CRDs and custom resources in files, folders or - (standard input).

A custom resource is judged against its CRD from the same input, from --crds or
from --cluster. Objects of other kinds are counted as skipped.`,
		Example: `  crdguard check config/crd
  crdguard check --crds config/crd config/samples
  helm template my-chart --include-crds | crdguard check -`,
		Args: needs(pathsArgument),
	}
	o := bindFileOptions(command, report.Formats...)
	crds := bindCRDFlags(command, o)
	command.RunE = func(command *cobra.Command, paths []string) error {
		in := inputs{stdin: command.InOrStdin()}
		input := crds.input(&in, paths)
		work := func(runner *run.Runner) error { return runner.Check(command.Context(), input) }
		return o.judge(command, &in, work, o.toOutput(command))
	}
	return command
}
