// Package cli is the crdguard command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/collector"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/internal/version"
	"github.com/crdguard/crdguard/pkg/crd"
)

// The exit statuses, which are the same in every format.
const (
	exitPassed      = 0
	exitFailed      = 1
	exitCouldNotRun = 2
)

// ErrFailed ends a command whose report says all that there is to say.
var ErrFailed = errors.New("there are findings at or above --fail-on")

// Main runs crdguard with the process's arguments, the program's name first, and returns the exit status.
// The commands that write to a cluster are passed in, so that the webhook does not link them.
func Main(ctx context.Context, args []string, more ...*cobra.Command) int {
	name, args := strings.TrimSuffix(filepath.Base(args[0]), ".exe"), args[1:]
	root := newRoot()
	root.AddCommand(more...)
	if strings.HasPrefix(name, "kubectl") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl crdguard"}
	}
	// kubectl runs the program under this name to complete the plugin's arguments.
	if strings.HasPrefix(name, "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return execute(ctx, root, args)
}

// DryRun is "crdguard audit" for the webhook's --dry-run. The arguments do not include that flag.
func DryRun(ctx context.Context, args []string) int {
	collector.Tune(collector.ForCRDs)
	audit := newAudit()
	audit.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "webhook --dry-run"}
	return execute(ctx, audit, args)
}

func execute(ctx context.Context, command *cobra.Command, args []string) int {
	// cobra takes nil to mean the process's own arguments.
	command.SetArgs(append([]string{}, args...))
	command.SilenceErrors, command.SilenceUsage = true, true
	command.SetFlagErrorFunc(usageError)
	switch err := command.ExecuteContext(ctx); {
	case err == nil:
		return exitPassed
	case errors.Is(err, ErrFailed):
		return exitFailed
	default:
		command.PrintErrln("crdguard:", text.Printable(err.Error()))
		return exitCouldNotRun
	}
}

func usageError(command *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "crdguard",
		Short: "Find what is wrong with CRDs and custom resources before a cluster does",
		Long: `crdguard gives the API server's verdict on CRDs and custom resources, finds the
faults that the API server accepts, and tells what an update would do to
stored objects.

Exit status: 0 passed, 1 findings at or above --fail-on, 2 could not run.`,
		Version: version.String(),
		RunE:    runWithoutCommand,
	}
	root.SetVersionTemplate(versionLine())
	root.AddCommand(newCheck(), newDiff(), newBreaking(), newAudit(), newTest(), newPreview(), newSample(), newCost(), newExplain(), newFunction(), &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprint(command.OutOrStdout(), versionLine())
			return err
		},
	})
	return root
}

func versionLine() string {
	return fmt.Sprintf("crdguard %s, for Kubernetes %s to %s\n", version.String(), crd.OldestRelease, crd.NewestRelease)
}

// Needs checks that a command has arguments, and names them if it has none.
func Needs(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usageError(command, errors.New("give "+what))
		}
		return nil
	}
}

// PathsArgument is what a command that reads files Needs.
const PathsArgument = "a file, a folder, or - for standard input"
