package cli

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/revision"
	"github.com/crdguard/crdguard/internal/cli/run"
)

type breakingCommand struct {
	*Session
	against, reason string
}

func newBreaking() *cobra.Command {
	command := &cobra.Command{
		Use:   "breaking --against OLD PATH...",
		Short: "Tell what a change of CRDs breaks for anyone's objects and clients",
		Long: `Compare CRDs with their last release, for an author who cannot see the objects in
other people's clusters. Each break comes with an object that shows it.

OLD is a file or folder, or else a Git revision at which the PATHs are read.
-o markdown writes release notes.`,
		Example: `  crdguard breaking --against v1.2.0 config/crd/bases
  crdguard breaking --against v1.2.0 config/crd/bases --write-baseline breaks.json --reason "Never implemented."`,
		Args: Needs(PathsArgument),
	}
	b := &breakingCommand{Session: NewSession(command, report.Formats...).WithFiles().WithSource()}
	command.Flags().StringVar(&b.against, "against", "", "the last release: a `path`, or else a Git revision")
	command.Flags().StringVar(&b.reason, "reason", "", "why the breaks that --write-baseline adds are meant")
	command.RunE = b.run
	return command
}

func (b *breakingCommand) run(command *cobra.Command, paths []string) (err error) {
	switch {
	case b.against == "":
		return usageError(command, errors.New("give --against, with a path or a Git revision"))
	case b.reason != "" && b.writeBaseline == "":
		return usageError(command, errors.New("--reason needs --write-baseline"))
	}
	files := b.Find(paths...)
	if b.findErr != nil {
		return b.findErr
	}
	if _, err := os.Stat(b.against); err == nil || b.against == manifest.Stdin {
		return b.compare(command, b.Find(b.against), files, func(name string) string { return name })
	}
	if slices.Contains(paths, manifest.Stdin) {
		return errors.New(b.against + " is no file or folder, and standard input cannot be read at a Git revision")
	}

	checkout, err := revision.Read(command.Context(), b.against, paths)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, checkout.Remove()) }()
	// A path that the revision lacks holds no CRD there, which is an error unless --allow-empty is given.
	old := append([]*manifest.File{}, b.Find(checkout.Paths...)...)
	return b.compare(command, old, files, checkout.Rename)
}

// compare runs the command. rename turns the name of an old file into one that the user knows.
func (b *breakingCommand) compare(command *cobra.Command, old, files []*manifest.File, rename func(string) string) error {
	var notes []report.Note
	work := func(runner *run.Runner) (err error) {
		if b.reason != "" {
			runner.Out.Baseline().NewReason = b.reason
		}
		notes, err = runner.Breaking(command.Context(), run.BreakingInput{Old: old, New: files, Notes: b.Output == report.Markdown})
		return err
	}
	return b.Run(work, func(result *report.Report) error {
		for i := range result.Findings {
			result.Findings[i].File = rename(result.Findings[i].File)
		}
		if b.Output != report.Markdown {
			return b.ToOutput(result)
		}
		return result.WriteReleaseNotes(command.OutOrStdout(), notes, func(f *report.Finding) bool { return run.IsAPIChange(&f.Finding) })
	})
}
