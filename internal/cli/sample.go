package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
)

func newSample() *cobra.Command {
	command := &cobra.Command{
		Use:   "sample PATH...",
		Short: "Print a valid object for each served version of each CRD",
		Long: `Print the smallest valid object for each served version of each CRD, with the
schema's examples and defaults as values where it has them. The output is the
same on every run. If no valid object is found, standard error says which
constraint stood in the way.`,
		Example: "  crdguard sample --full config/crd/bases > samples.yaml",
		Args:    Needs(PathsArgument),
	}
	s := NewSession(command, formatYAML, report.JSON).WithFiles()
	full := command.Flags().Bool("full", false, "set as many fields as can stand together")
	command.RunE = func(command *cobra.Command, paths []string) error {
		layout := s.previewLayout(false)
		input := run.SampleInput{Files: s.Find(paths...), Full: *full, Render: layout.render}
		var objects []run.Rendered
		work := func(runner *run.Runner) (err error) {
			objects, err = runner.Sample(command.Context(), input)
			return err
		}
		return s.Run(work, func(result *report.Report) error {
			return errors.Join(layout.write(command, objects), s.ToErrors(result))
		})
	}
	return command
}
