package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/gosource"
	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/render"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/internal/version"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

const never = "never"

// Session holds the flags that all commands share, and takes a command from them to its report and exit status.
type Session struct {
	// UseCluster makes Run connect to a cluster.
	UseCluster bool
	// Output is the value of -o.
	Output report.Format

	command                   *cobra.Command
	kubectl                   kubectlFlags
	color                     colorMode
	minSeverity, failOn       string
	baseline, writeBaseline   string
	config, kubernetesVersion string
	allowEmpty, allAffected   bool

	// fleet lets --context repeat.
	fleet bool

	// source is the value of --source, and goTypes what Run finds there.
	source  string
	goTypes *gosource.Tree

	stdinUsed bool
	// findErr is the first error of Find.
	findErr error
}

// NewSession adds the common flags to a command. The first format is the default.
func NewSession(command *cobra.Command, formats ...report.Format) *Session {
	s, flags := &Session{command: command}, command.Flags()
	chooseOutput(command, &s.Output, formats...)
	choose(command, &s.color, "color", "", "when to write in color", colorAuto, colorAlways, never)
	choose(command, &s.minSeverity, "min-severity", "", "mildest finding to list", "warning", "note", "error")
	choose(command, &s.failOn, "fail-on", "", "mildest finding that gives exit status 1", "error", "warning", "note", never)
	flags.StringVar(&s.baseline, "baseline", "", "ignore the findings recorded in this `file`")
	flags.StringVar(&s.writeBaseline, "write-baseline", "", "record this run's findings in a `file` for --baseline")
	flags.StringVar(&s.config, "config", "", "policy `file` (default: the nearest "+strings.Join(policyFiles, " or ")+")")
	flags.StringVar(&s.kubernetesVersion, "kubernetes-version", "", "review as this `release` would (default: the cluster's, else the newest known)")
	s.kubectl.bind(flags)
	return s
}

// WithFiles adds the flag of a command that reads files, --allow-empty.
func (s *Session) WithFiles() *Session {
	s.command.Flags().BoolVar(&s.allowEmpty, "allow-empty", false, "pass when the input holds no Kubernetes object")
	return s
}

// WithStoredObjects adds the flag of a command that reports on stored objects, --all-affected.
func (s *Session) WithStoredObjects() *Session {
	s.command.Flags().BoolVar(&s.allAffected, "all-affected", false, "name every affected object, and not only the first few")
	return s
}

// Find returns the files at the paths: nil for no paths, and an empty slice for paths with no files.
// Their CRDs are as kustomizations patch them, and their charts are rendered.
// If it fails, Run returns its error and does no work.
func (s *Session) Find(paths ...string) []*manifest.File {
	return s.findWith(paths, func(paths []string, stdin io.Reader) ([]*manifest.File, error) {
		return render.Find(s.command.Context(), paths, stdin)
	})
}

// FindAsWritten is Find with no kustomize and no Helm, for stored objects and for what is written to a cluster.
func (s *Session) FindAsWritten(paths ...string) []*manifest.File {
	return s.findWith(paths, manifest.Find)
}

func (s *Session) findWith(paths []string, find func([]string, io.Reader) ([]*manifest.File, error)) []*manifest.File {
	if len(paths) == 0 || s.findErr != nil {
		return nil
	}
	if slices.Contains(paths, manifest.Stdin) {
		if s.stdinUsed {
			s.findErr = errors.New("standard input can stand for only one of the inputs")
			return nil
		}
		s.stdinUsed = true
	}
	var files []*manifest.File
	files, s.findErr = find(paths, s.command.InOrStdin())
	return append([]*manifest.File{}, files...)
}

// Run does the work and hands its report to write. Its error is the command's: ErrFailed if the report fails.
// If the work returns an error, no report is written.
func (s *Session) Run(work func(*run.Runner) error, write func(*report.Report) error) error {
	if s.findErr != nil {
		return s.findErr
	}
	filter, err := s.filter()
	if err != nil {
		return err
	}
	options, err := s.engineOptions(filter)
	if err != nil {
		return err
	}
	go celrule.Prepare(options.Release)
	if s.goTypes, err = s.openSource(); err != nil {
		return err
	}
	out := report.NewCollector(filter)
	started := time.Now()
	if s.UseCluster {
		err = s.runOnClusters(out, options, work)
	} else {
		err = work(s.newRunner(out, options))
	}
	if err != nil {
		return err
	}
	return s.conclude(out, started, write)
}

func (s *Session) newRunner(out *report.Collector, options engine.Options) *run.Runner {
	return &run.Runner{Engine: engine.New(options), Out: out, Namespace: s.kubectl.overrides.Context.Namespace, AllowEmpty: s.allowEmpty, Source: s.goTypes}
}

func (s *Session) filter() (filter report.Filter, err error) {
	filter = report.Filter{FailOn: check.Off, Record: s.writeBaseline != ""}
	if filter.MinSeverity, err = check.ParseSeverity(s.minSeverity); err != nil {
		return filter, err
	}
	if s.failOn != never {
		if filter.FailOn, err = check.ParseSeverity(s.failOn); err != nil {
			return filter, err
		}
		// What fails the run is listed, unless the user says otherwise.
		if !s.command.Flags().Changed("min-severity") {
			filter.MinSeverity = filter.Mildest()
		}
	}
	if s.baseline != "" && !filter.Record {
		filter.Baseline, err = report.LoadBaseline(s.baseline)
	}
	return filter, err
}

func (s *Session) engineOptions(filter report.Filter) (engine.Options, error) {
	policy, err := loadPolicy(s.config)
	if err != nil {
		return engine.Options{}, err
	}
	options := engine.Options{Policy: policy, Release: crd.NewestRelease, MinSeverity: filter.Mildest(), AllAffected: s.allAffected}
	if s.kubernetesVersion != "" {
		if options.Release, err = crd.ParseRelease(s.kubernetesVersion); err != nil {
			return options, fmt.Errorf("--kubernetes-version: %w", err)
		}
	}
	return options, nil
}

// conclude writes the baseline if one is wanted, hands the report to write, and returns the command's error.
func (s *Session) conclude(out *report.Collector, started time.Time, write func(*report.Report) error) error {
	result := out.Report()
	result.Checks = engine.Checks()
	if len(result.Clusters) > 0 {
		result.Time, result.Version = started.UTC().Truncate(time.Second), version.String()
	}
	complete := len(result.Incomplete) == 0
	// A baseline from a part of the work would lose the entries of the rest.
	if s.writeBaseline != "" && complete {
		if err := out.Baseline().Save(s.writeBaseline); err != nil {
			return err
		}
	}
	switch err := write(result); {
	case err != nil:
		return err
	case !complete:
		return fmt.Errorf("the report is incomplete: %s", text.List(result.Incomplete))
	case result.Failed():
		return ErrFailed
	}
	return nil
}

// Palette says whether to write standard output in colour.
func (s *Session) Palette() report.Palette { return s.color.palette(s.command.OutOrStdout()) }

// ToOutput writes a report as the command's result.
func (s *Session) ToOutput(result *report.Report) error {
	return result.Write(s.command.OutOrStdout(), s.Output, s.Palette())
}

// ToErrors writes a report beside the command's result, if it has anything to say.
func (s *Session) ToErrors(result *report.Report) error {
	if len(result.Findings) == 0 && !result.Failed() {
		return nil
	}
	return result.Write(s.command.ErrOrStderr(), report.Text, s.color.palette(s.command.ErrOrStderr()))
}
