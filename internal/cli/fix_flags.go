package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/render"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
)

// fixFlags say what check does about fixes.
type fixFlags struct {
	session           *Session
	fix, unsafe, diff bool
}

func bindFixFlags(s *Session) *fixFlags {
	f, flags := &fixFlags{session: s}, s.command.Flags()
	flags.BoolVar(&f.fix, "fix", false, "make the fixes that break no object or client, and report what is left")
	flags.BoolVar(&f.unsafe, "unsafe-fixes", false, "with --fix or --diff, also make the fixes that may refuse objects which pass today")
	flags.BoolVar(&f.diff, "diff", false, "print the edits of --fix, and write no file")
	return f
}

func (f *fixFlags) validate(command *cobra.Command, paths []string) error {
	switch {
	case f.unsafe && !f.fix && !f.diff:
		return usageError(command, errors.New("--unsafe-fixes needs --fix or --diff"))
	case (f.fix || f.diff) && slices.Contains(paths, manifest.Stdin):
		return usageError(command, errors.New("--fix and --diff need files, and not standard input"))
	}
	return nil
}

// apply makes or prints the fixes, if that is wanted, and returns the files as they are afterwards.
func (f *fixFlags) apply(runner *run.Runner, paths []string, files []*manifest.File) (_ []*manifest.File, err error) {
	command := f.session.command
	input := run.FixInput{Files: files, Unsafe: f.unsafe}
	switch {
	case f.diff && f.session.Output == report.Text:
		input.Diff = command.OutOrStdout()
	case f.diff:
		input.Diff = command.ErrOrStderr()
	case !f.fix:
		return files, nil
	}
	if err := runner.Fix(command.Context(), input); err != nil || f.diff {
		return files, err
	}
	if runner.Source, err = f.session.openSource(); err != nil {
		return nil, err
	}
	return render.Find(command.Context(), paths, nil)
}

// write keeps standard output for the diff, unless a program is to read the report there.
func (f *fixFlags) write(result *report.Report) error {
	if f.diff && f.session.Output == report.Text {
		return f.session.ToErrors(result)
	}
	return f.session.ToOutput(result)
}
