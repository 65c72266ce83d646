package cli

import (
	"errors"

	"github.com/spf13/cobra"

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
		Args: needs(pathsArgument),
	}
	o, flags := bindFileOptions(command, formatYAML, report.JSON), command.Flags()
	crds := bindCRDFlags(command, o)
	var input run.PreviewInput
	old := flags.StringArray("old", nil, "judge as updates of the objects at this `path` (repeatable)")
	flags.BoolVar(&input.Explain, "diff", false, "print only what changes, and why")
	flags.StringVar(&input.Author.User, "author", "", "user `name` for the change-cause")
	flags.StringVar(&input.Author.Manager, "field-manager", "kubectl-client-side-apply", "field manager's `name` for the change-cause")

	command.RunE = func(command *cobra.Command, paths []string) error {
		in := inputs{stdin: command.InOrStdin()}
		input.CheckInput, input.Old = crds.input(&in, paths), in.find(*old...)
		layout := o.previewLayout(command, input.Explain)
		input.Render = layout.render
		var objects []run.Rendered
		work := func(runner *run.Runner) (err error) {
			objects, err = runner.Preview(command.Context(), input)
			return err
		}
		return o.judge(command, &in, work, func(result *report.Report) error {
			return errors.Join(layout.write(command, objects), o.toErrors(command)(result))
		})
	}
	return command
}
