package cli

import (
	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/collector"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
)

// crdFlags say where the CRDs for custom resources come from.
type crdFlags struct {
	paths    []string
	required bool
}

func bindCRDFlags(command *cobra.Command, s *Session) *crdFlags {
	c, flags := new(crdFlags), command.Flags()
	flags.StringArrayVar(&c.paths, "crds", nil, "use the CRDs at this `path` without reviewing them (repeatable)")
	flags.BoolVar(&s.UseCluster, "cluster", false, "use the cluster's CRDs without reviewing them")
	flags.BoolVar(&c.required, "require-crds", false, "fail on a custom resource that has no CRD")
	return c
}

func (c *crdFlags) input(s *Session, paths []string) run.CheckInput {
	return run.CheckInput{Files: s.Find(paths...), CRDs: s.Find(c.paths...), RequireCRDs: c.required}
}

func newCheck() *cobra.Command {
	command := &cobra.Command{
		Use:   "check PATH...",
		Short: "Review the CRDs and custom resources in files",
		Long: `Review the CRDs and custom resources in files, folders or - (standard input).

A custom resource is reviewed against its CRD from the same input, from --crds or
from --cluster. Objects of other kinds are counted as skipped.`,
		Example: `  crdguard check config/crd
  crdguard check config/crd --source api --fix
  crdguard check --crds config/crd config/samples
  helm template my-chart --include-crds | crdguard check -`,
		Args: Needs(PathsArgument),
	}
	s := NewSession(command, report.Formats...).WithFiles().WithSource()
	crds, fixes := bindCRDFlags(command, s), bindFixFlags(s)
	command.RunE = func(command *cobra.Command, paths []string) error {
		if err := fixes.validate(command, paths); err != nil {
			return err
		}
		input := crds.input(s, paths)
		input.OfferFixes = true
		if len(input.CRDs) > 0 {
			collector.Tune(collector.ForObjects)
		}
		work := func(runner *run.Runner) (err error) {
			if input.Files, err = fixes.apply(runner, paths, input.Files); err != nil {
				return err
			}
			return runner.Check(command.Context(), input)
		}
		return s.Run(work, fixes.write)
	}
	return command
}
