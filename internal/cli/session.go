package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubectl has it built in too.
	"k8s.io/client-go/tools/clientcmd"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/internal/version"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

const policyFile = ".crdguard.yaml"

// start turns the flags into a run.
func (o *options) start(command *cobra.Command) (*run.Runner, error) {
	filter, err := o.filter(command)
	if err != nil {
		return nil, err
	}
	policy, err := loadPolicy(o.config)
	if err != nil {
		return nil, err
	}
	release := crd.NewestRelease
	if o.kubernetesVersion != "" {
		if release, err = crd.ParseRelease(o.kubernetesVersion); err != nil {
			return nil, fmt.Errorf("--kubernetes-version: %w", err)
		}
	}
	runner := &run.Runner{Out: report.NewCollector(filter), Namespace: o.namespace, AllowEmpty: o.allowEmpty}
	if o.useCluster {
		if runner.Cluster, err = o.connect(); err != nil {
			return nil, err
		}
		if o.kubernetesVersion == "" {
			if release, err = runner.Cluster.Release(command.Context()); err != nil {
				return nil, err
			}
		}
	}
	runner.Engine = engine.New(engine.Options{Policy: policy, Release: release, MinSeverity: filter.Mildest()})
	return runner, nil
}

func (o *options) connect() (*cluster.Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	// The default rules would copy a kubeconfig from its place of years ago.
	rules.ExplicitPath, rules.MigrationRules = o.kubeconfig, nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: o.context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; give --kubeconfig or set KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.Timeout, config.UserAgent = o.requestTimeout, "crdguard/"+version.String()
	return cluster.New(config)
}

func loadPolicy(path string) (*engine.Policy, error) {
	if path == "" {
		if path = findPolicy(); path == "" {
			return engine.DefaultPolicy(), nil
		}
	}
	text, err := manifest.ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("read the policy: %w", err)
	}
	policy, err := engine.ParsePolicy([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return policy, nil
}

// findPolicy looks in the working folder and those above it, up to the root of the repository.
func findPolicy() string {
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	for folder, _ := os.Getwd(); ; folder = filepath.Dir(folder) {
		if path := filepath.Join(folder, policyFile); exists(path) {
			return path
		}
		if exists(filepath.Join(folder, ".git")) || folder == filepath.Dir(folder) {
			return ""
		}
	}
}

// inputs finds the files that a command's arguments and flags name, and keeps the first error.
type inputs struct {
	stdin     io.Reader
	stdinUsed bool
	err       error
}

// find returns nil for no paths, and an empty slice for paths with no files.
func (in *inputs) find(paths ...string) []*manifest.File {
	if len(paths) == 0 || in.err != nil {
		return nil
	}
	if slices.Contains(paths, manifest.Stdin) {
		if in.stdinUsed {
			in.err = errors.New("standard input can stand for only one of the inputs")
			return nil
		}
		in.stdinUsed = true
	}
	var files []*manifest.File
	files, in.err = manifest.Find(paths, in.stdin)
	return append([]*manifest.File{}, files...)
}

// judge starts a run, does the work, and concludes, unless a file was not found.
func (o *options) judge(command *cobra.Command, in *inputs, work func(*run.Runner) error, write func(*report.Report) error) error {
	if in.err != nil {
		return in.err
	}
	runner, err := o.start(command)
	if err != nil {
		return err
	}
	if err := work(runner); err != nil {
		return err
	}
	return o.conclude(runner, write)
}

// conclude writes the baseline if one is wanted, hands the report to write, and returns errFailed if it fails.
func (o *options) conclude(runner *run.Runner, write func(*report.Report) error) error {
	if o.writeBaseline != "" {
		if err := runner.Out.Baseline().Save(o.writeBaseline); err != nil {
			return err
		}
	}
	result := runner.Out.Report()
	result.Checks = engine.Checks()
	if err := write(result); err != nil {
		return err
	}
	if result.Failed() {
		return errFailed
	}
	return nil
}

// toOutput writes a report as the command's result.
func (o *options) toOutput(command *cobra.Command) func(*report.Report) error {
	return func(result *report.Report) error {
		return result.Write(command.OutOrStdout(), o.output, o.color.palette(command.OutOrStdout()))
	}
}

// toErrors writes a report beside the command's result, if it has anything to say.
func (o *options) toErrors(command *cobra.Command) func(*report.Report) error {
	return func(result *report.Report) error {
		if len(result.Findings) == 0 && !result.Failed() {
			return nil
		}
		return result.Write(command.ErrOrStderr(), report.Text, o.color.palette(command.ErrOrStderr()))
	}
}
