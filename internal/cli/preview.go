package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/collector"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
)

const formatYAML report.Format = "yaml"

func newPreview() *cobra.Command {
	command := &cobra.Command{
		Use:   "preview PATH...",
		Short: "Print objects as a cluster would store them",
		Long: `Print the objects in files, folders or - as they would be stored: namespace
filled, change-cause stamped and, for custom resources, pruned and defaulted.
Findings go to standard error.`,
		Example: `  crdguard preview --crds config/crd config/samples
  crdguard preview --diff -n shop --old live.yaml app.yaml`,
		Args: Needs(PathsArgument),
	}
	s, flags := NewSession(command, formatYAML, report.JSON).WithFiles(), command.Flags()
	crds := bindCRDFlags(command, s)
	var input run.PreviewInput
	old := flags.StringArray("old", nil, "review as updates of the objects at this `path` (repeatable)")
	flags.BoolVar(&input.Explain, "diff", false, "print only what changes, and why")
	flags.StringVar(&input.Author.User, "author", "", "user `name` for the change-cause")
	flags.StringVar(&input.Author.Manager, "field-manager", "kubectl-client-side-apply", "field manager's `name` for the change-cause")

	command.RunE = func(command *cobra.Command, paths []string) error {
		collector.Tune(collector.ForText)
		input.CheckInput, input.Old = crds.input(s, paths), s.FindAsWritten(*old...)
		layout := s.previewLayout(input.Explain)
		input.Render = layout.render
		var objects []run.Rendered
		work := func(runner *run.Runner) (err error) {
			objects, err = runner.Preview(command.Context(), input)
			return err
		}
		return s.Run(work, func(result *report.Report) error {
			return errors.Join(layout.write(command, objects), s.ToErrors(result))
		})
	}
	return command
}
