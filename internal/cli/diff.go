package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
)

func newDiff() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff {OLD NEW | --cluster NEW...}",
		Short: "Tell what an update of CRDs would do to stored objects",
		Long: `Say what admission would say of an update. OLD and NEW are files, folders or -,
and their CRDs are paired by name. A CRD that only OLD has is judged as deleted.

A breaking change is an error until the stored objects show that it harms none.
Supply them with --objects, or read them and the old CRDs with --cluster.`,
		Example: `  crdguard diff v1/crds v2/crds --objects backup
  helm template my-chart --include-crds | crdguard diff --cluster -`,
	}
	o := bindFileOptions(command, report.Formats...)
	command.Flags().BoolVar(&o.useCluster, "cluster", false, "take the old CRDs and the stored objects from the cluster")
	objects := command.Flags().StringArray("objects", nil, "take the stored objects from this `path` (repeatable)")
	command.Args = func(command *cobra.Command, paths []string) error {
		if o.useCluster && len(paths) == 0 || !o.useCluster && len(paths) != 2 {
			return usageError(command, errors.New("give OLD and NEW, or --cluster and NEW"))
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, paths []string) error {
		oldPaths, newPaths := paths[:1], paths[1:]
		if o.useCluster {
			oldPaths, newPaths = nil, paths
		}
		in := inputs{stdin: command.InOrStdin()}
		input := run.DiffInput{Old: in.find(oldPaths...), New: in.find(newPaths...), Objects: in.find(*objects...)}
		work := func(runner *run.Runner) error { return runner.Diff(command.Context(), input) }
		return o.judge(command, &in, work, o.toOutput(command))
	}
	return command
}
