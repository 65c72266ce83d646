// Package webhook is the program that runs in the cluster. It wires the webhooks and the background work to a
// controller-runtime manager.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdguard/crdguard/internal/version"
)

const (
	exitCouldNotRun = 2
	// maxVerbosity keeps client-go from logging bodies, which hold the secret path, keys and stored objects.
	maxVerbosity = 5
)

const usage = `Serves crdguard's admission webhooks.

Usage:
  webhook [flags]
  webhook --dry-run [flags of crdguard audit] [CRD...]

Flags:
`

// CutDryRun reports whether the arguments ask for an audit in place of a server, and returns the others.
func CutDryRun(args []string) (rest []string, found bool) {
	rest = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--dry-run" || arg == "--dry-run=true" })
	return rest, len(rest) < len(args)
}

// Main serves until ctx ends, and returns the exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o options
	flags := pflag.NewFlagSet("webhook", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() { fmt.Fprint(stdout, usage, flags.FlagUsages()) }
	dryRun := flags.Bool("dry-run", false, "serve nothing and write nothing: audit the cluster and exit")
	showVersion := flags.Bool("version", false, "print the version and exit")
	o.bindFlags(flags)

	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return 0
	case err != nil:
	case *showVersion:
		fmt.Fprintln(stdout, version.String())
		return 0
	case *dryRun:
		err = errors.New("write --dry-run without a value")
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	default:
		err = o.complete()
	}
	if err != nil {
		fmt.Fprintf(stderr, "webhook: %v\nRun webhook --help for usage.\n", err)
		return exitCouldNotRun
	}

	// The default logger gets what net/http has to say.
	slog.SetDefault(slog.New(slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: slog.Level(-min(o.verbosity, maxVerbosity))})))
	logger := logr.FromSlogHandler(slog.Default().Handler())
	log.SetLogger(logger)
	klog.SetLogger(logger)
	tuneCollector()
	logger.Info("Starting", "version", version.String())
	if err := serve(ctx, &o); err != nil {
		logger.Error(err, "Cannot serve")
		return exitCouldNotRun
	}
	return 0
}

// tuneCollector trades memory for speed as far as the container's limit allows. Go's own variables win.
func tuneCollector() {
	limit, err := strconv.ParseInt(os.Getenv("CRDGUARD_MEMORY_LIMIT"), 10, 64)
	if err != nil || limit <= 0 {
		return
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		// The program's code and its sockets count against the limit too.
		debug.SetMemoryLimit(limit / 3 * 2)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}
