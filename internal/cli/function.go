package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/report/krm"
	"github.com/crdguard/crdguard/internal/cli/run"
)

// functionSettings are the flags that a functionConfig may set. None writes a file or reaches a cluster.
var functionSettings = []string{
	"baseline", "config", "crds", "fail-on", "kubernetes-version", "min-severity", "namespace", "require-crds",
}

// runWithoutCommand is how kustomize and kpt start a function: with no arguments, and the input on a pipe.
func runWithoutCommand(root *cobra.Command, _ []string) error {
	if isTerminal(root.InOrStdin()) {
		return root.Help()
	}
	function := newFunction()
	function.SetContext(root.Context())
	function.SetIn(root.InOrStdin())
	function.SetOut(root.OutOrStdout())
	function.SetErr(root.ErrOrStderr())
	err := function.RunE(function, nil)
	if errors.Is(err, krm.ErrEmpty) {
		root.PrintErr(root.UsageString())
		return errors.New("give a command")
	}
	return err
}

func newFunction() *cobra.Command {
	command := &cobra.Command{
		Use:   "function",
		Short: "Run check as a KRM function, for kustomize and kpt",
		Long: `Read a ResourceList from standard input, and write it back with the findings as
its results. crdguard does the same when it has no arguments and its input is
not a terminal.

The data of the functionConfig can set these flags: ` + strings.Join(functionSettings, ", ") + ".",
		Args: cobra.NoArgs,
	}
	s := NewSession(command, formatYAML)
	crds := bindCRDFlags(command, s)
	command.RunE = func(command *cobra.Command, _ []string) error {
		files := s.Find(manifest.Stdin)
		if s.findErr != nil {
			return s.findErr
		}
		list, err := krm.Read(files[0])
		if err != nil {
			return err
		}
		if err := applySettings(command, list.Settings); err != nil {
			return err
		}
		input := crds.input(s, nil)
		input.Files, s.allowEmpty = files, list.Empty()
		work := func(runner *run.Runner) error { return runner.Check(command.Context(), input) }
		return s.Run(work, func(result *report.Report) error {
			list.AddResults(result.Findings)
			// kustomize shows a function's standard error, and not its results.
			return errors.Join(list.Write(command.OutOrStdout()), s.ToErrors(result))
		})
	}
	return command
}

func applySettings(command *cobra.Command, settings map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(functionSettings, name) {
			return fmt.Errorf("the functionConfig has the unknown setting %q; use %s", name, strings.Join(functionSettings, ", "))
		}
		for value := range strings.Lines(settings[name]) {
			if err := command.Flags().Set(name, strings.TrimSpace(value)); err != nil {
				return fmt.Errorf("the functionConfig has an %w", err)
			}
		}
	}
	return nil
}
