package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/collector"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
)

func newDiff() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff {OLD NEW | --cluster NEW...}",
		Short: "Tell what an update of CRDs would do to stored objects",
		Long: `Say what admission would say of an update. OLD and NEW are files, folders or -,
and their CRDs are paired by name. A CRD that only OLD has is reviewed as deleted.

A breaking change is an error until the stored objects show that it harms none.
Supply them with --objects, or read them and the old CRDs with --cluster.`,
		Example: `  crdguard diff v1/crds v2/crds --objects backup
  helm template my-chart --include-crds | crdguard diff --cluster -`,
	}
	s := NewSession(command, report.Formats...).WithFiles().WithStoredObjects()
	s.fleet = true
	command.Flags().BoolVar(&s.UseCluster, "cluster", false, "take the old CRDs and the stored objects from the cluster")
	objects := command.Flags().StringArray("objects", nil, "take the stored objects from this `path` (repeatable)")
	command.Args = func(command *cobra.Command, paths []string) error {
		if s.UseCluster && len(paths) == 0 || !s.UseCluster && len(paths) != 2 {
			return usageError(command, errors.New("give OLD and NEW, or --cluster and NEW"))
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, paths []string) error {
		oldPaths, newPaths := paths[:1], paths[1:]
		if s.UseCluster {
			oldPaths, newPaths = nil, paths
		}
		if len(*objects) > 0 {
			collector.Tune(collector.ForText)
		}
		input := run.DiffInput{Old: s.Find(oldPaths...), New: s.Find(newPaths...), Objects: s.FindAsWritten(*objects...), ObjectPaths: *objects}
		work := func(runner *run.Runner) error { return runner.Diff(command.Context(), input) }
		return s.Run(work, s.ToOutput)
	}
	return command
}
