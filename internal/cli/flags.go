package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/pkg/check"
)

// choice is a flag with a fixed set of values.
type choice[T ~string] struct {
	value   *T
	allowed []string
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return "string" }

func (c choice[T]) Set(text string) error {
	if !slices.Contains(c.allowed, text) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = T(text)
	return nil
}

// choose adds a flag whose default is the first of the allowed values.
func choose[T ~string](command *cobra.Command, value *T, name, shorthand, usage string, allowed ...T) {
	c := choice[T]{value: value}
	for _, one := range allowed {
		c.allowed = append(c.allowed, string(one))
	}
	*value = allowed[0]
	command.Flags().VarP(c, name, shorthand, usage+": "+strings.Join(c.allowed, ", "))
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.allowed, cobra.ShellCompDirectiveNoFileComp))
}

func chooseOutput(command *cobra.Command, format *report.Format, allowed ...report.Format) {
	choose(command, format, "output", "o", "format", allowed...)
}

// options are the flags of every command that judges.
type options struct {
	output                    report.Format
	color                     colorMode
	minSeverity, failOn       string
	baseline, writeBaseline   string
	config, kubernetesVersion string

	kubeconfig, context, namespace string
	requestTimeout                 time.Duration

	// These are set by only some commands.
	useCluster, allowEmpty bool
}

const never = "never"

func bindOptions(command *cobra.Command, formats ...report.Format) *options {
	o, flags := new(options), command.Flags()
	chooseOutput(command, &o.output, formats...)
	choose(command, &o.color, "color", "", "when to write in color", colorAuto, colorAlways, never)
	choose(command, &o.minSeverity, "min-severity", "", "mildest finding to list", "warning", "note", "error")
	choose(command, &o.failOn, "fail-on", "", "mildest finding that gives exit status 1", "error", "warning", "note", never)
	flags.StringVar(&o.baseline, "baseline", "", "ignore the findings recorded in this `file`")
	flags.StringVar(&o.writeBaseline, "write-baseline", "", "record this run's findings in a `file` for --baseline")
	flags.StringVar(&o.config, "config", "", "policy `file` (default: the nearest "+policyFile+")")
	flags.StringVar(&o.kubernetesVersion, "kubernetes-version", "", "judge as this `release` would (default: the cluster's, else the newest known)")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig `file`")
	flags.StringVar(&o.context, "context", "", "kubeconfig context")
	flags.StringVarP(&o.namespace, "namespace", "n", "", "namespace of the objects")
	flags.DurationVar(&o.requestTimeout, "request-timeout", time.Minute, "how long to wait for each answer from the cluster")
	return o
}

// bindFileOptions is bindOptions for a command that reads files.
func bindFileOptions(command *cobra.Command, formats ...report.Format) *options {
	o := bindOptions(command, formats...)
	command.Flags().BoolVar(&o.allowEmpty, "allow-empty", false, "pass when the input holds no Kubernetes object")
	return o
}

func (o *options) filter(command *cobra.Command) (filter report.Filter, err error) {
	filter = report.Filter{FailOn: check.Off, Record: o.writeBaseline != ""}
	if filter.MinSeverity, err = check.ParseSeverity(o.minSeverity); err != nil {
		return filter, err
	}
	if o.failOn != never {
		if filter.FailOn, err = check.ParseSeverity(o.failOn); err != nil {
			return filter, err
		}
		// What fails the run is listed, unless the user says otherwise.
		if !command.Flags().Changed("min-severity") {
			filter.MinSeverity = filter.Mildest()
		}
	}
	if o.baseline != "" && !filter.Record {
		filter.Baseline, err = report.LoadBaseline(o.baseline)
	}
	return filter, err
}
