// Package upgrading has the commands that write to a cluster. Only cmd/crdguard links it.
package upgrading

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli"
	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/run"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/tally"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// Commands returns apply and migrate.
func Commands() []*cobra.Command { return []*cobra.Command{newApply(), newMigrate()} }

// writeFlags are the flags that both commands have.
type writeFlags struct {
	dryRun bool
	accept []string
	backup string
}

func (f *writeFlags) bind(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "say what would be done, and write nothing")
	flags.StringSliceVar(&f.accept, "accept", nil, "go ahead with the harm that this `token` stands for (repeatable)")
	flags.StringVar(&f.backup, "backup", "", "save the affected objects in this `folder` before an accepted loss")
}

func (f *writeFlags) options(runner *run.Runner, log *stepLog) (migrate.Options, error) {
	client, err := writer.New(runner.Cluster, runner.Config, runner.Engine.Release)
	options := migrate.Options{Client: client, Accept: f.accept, BackupDir: f.backup, Log: log.step, Progress: log.progress}
	if f.dryRun {
		options.Mode = writer.DryRun
	}
	return options, err
}

// forReport cuts each list of affected objects to the first few, unless the user asked for all.
func forReport(runner *run.Runner, findings []check.Finding) []check.Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		if f.Affected != nil && len(f.Affected.Examples) > tally.FewNames && !runner.Engine.AllAffected {
			few := *f.Affected
			few.Examples = few.Examples[:tally.FewNames]
			findings[i].Affected = &few
		}
	}
	return findings
}

// heartbeat is how often a long step writes a line that stays, for the log of a Job or a pipeline.
const heartbeat = 10 * time.Second

// stepLog tells of the work on standard error. It is safe for concurrent use.
type stepLog struct {
	out  io.Writer
	line *cli.Progress

	mu      sync.Mutex
	written time.Time
}

func newStepLog(out io.Writer) *stepLog {
	return &stepLog{out: out, line: cli.NewProgress(out), written: time.Now()}
}

func (l *stepLog) step(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(line)
}

func (l *stepLog) progress(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.written) > heartbeat {
		l.write(line)
	}
	l.line.Show(line)
}

func (l *stepLog) write(line string) {
	l.line.Clear()
	fmt.Fprintln(l.out, text.Printable(line))
	l.written = time.Now()
}
