package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
	"github.com/crdguard/crdguard/internal/cli/suite"
)

type testCommand struct {
	*Session
	crds         []string
	showCoverage bool
	minCoverage  float64
	generate     bool
	webhook      suite.WebhookConfig

	// blocking counts the problems that kept cases from running.
	blocking   int
	coverage   *suite.Coverage
	generated  *suite.Generated
	roundTrips []suite.RoundTrips
}

func newTest() *cobra.Command {
	command := &cobra.Command{
		Use:   "test --crds PATH SUITE...",
		Short: "Run test suites for CRDs with no cluster, and measure which rules they cover",
		Long: `Run test suites in the format of github.com/openshift/api: creates, updates and
status writes, with the API server's verdicts and messages for one release.

A SUITE is a file, a folder or -. A custom resource among the suites is a case
that must be accepted. Of several CRDs with one name, a suite gets the one that
is nearest to it. Without --crds, the CRDs are looked for among the suites.`,
		Example: `  crdguard test --crds config/crd/bases test/crd config/samples
  crdguard test --crds config/crd/bases test/crd --coverage --source api
  crdguard test --crds config/crd/bases test/crd --generate > test/crd/generated.yaml
  crdguard test --crds config/crd/bases --conversion-url https://localhost:9443/convert --conversion-ca ca.crt`,
	}
	t := &testCommand{Session: NewSession(command, report.Formats...).WithSource()}
	flags := command.Flags()
	flags.StringArrayVar(&t.crds, "crds", nil, "test the CRDs at this `path` (repeatable)")
	flags.BoolVar(&t.showCoverage, "coverage", false, "list each CEL rule, and whether a case saw it pass and refuse")
	flags.Float64Var(&t.minCoverage, "min-coverage", 0, "fail unless this `percentage` of the CEL rules was seen both to pass and to refuse")
	flags.BoolVar(&t.generate, "generate", false, "print a suite with cases for the rules that are not covered")
	flags.StringVar(&t.webhook.URL, "conversion-url", "", "send objects through the conversion webhook at this `URL` and back")
	flags.StringVar(&t.webhook.CAFile, "conversion-ca", "", "trust the certificates in this PEM `file` for --conversion-url")
	flags.StringVar(&t.webhook.ServerName, "conversion-server-name", "", "the `name` in the webhook's certificate, if that is not the URL's host")
	command.RunE = t.run
	return command
}

func (t *testCommand) run(command *cobra.Command, paths []string) error {
	if err := t.checkFlags(paths); err != nil {
		return usageError(command, err)
	}
	input := suite.Input{Suites: t.Find(paths...), CRDs: t.Find(t.crds...), AllCRDs: t.measuresCoverage() || t.makesObjects()}
	return t.Run(func(runner *run.Runner) error { return t.test(command.Context(), runner, input) }, t.write)
}

func (t *testCommand) checkFlags(paths []string) error {
	switch inRange := t.minCoverage >= 0 && t.minCoverage <= 100; {
	case len(paths) == 0 && (len(t.crds) == 0 || !t.makesObjects()):
		return errors.New("give a suite: " + PathsArgument)
	case !inRange:
		return errors.New("--min-coverage is a percentage from 0 to 100")
	case t.generate && t.Output != report.Text && t.Output != report.JSON:
		return errors.New("--generate prints a suite, so -o can only be text or json")
	case t.webhook.URL == "" && t.webhook.CAFile+t.webhook.ServerName != "":
		return errors.New("--conversion-ca and --conversion-server-name need --conversion-url")
	}
	return nil
}

func (t *testCommand) measuresCoverage() bool { return t.showCoverage || t.minCoverage > 0 }

// makesObjects reports whether there is work even with no case.
func (t *testCommand) makesObjects() bool { return t.generate || t.webhook.URL != "" }

func (t *testCommand) test(ctx context.Context, runner *run.Runner, input suite.Input) error {
	plan, err := suite.Load(ctx, runner.Engine, input)
	if err != nil {
		return err
	}
	t.blocking, err = plan.Report(runner.Out)
	if err != nil {
		return err
	}
	switch {
	case t.blocking > 0:
	case len(plan.Cases()) == 0 && !t.makesObjects():
		return errors.New("found no test case: no suite has one, and no object is of the CRDs' kinds")
	case len(plan.CRDs) == 0:
		return errors.New("found no CRD; give some with --crds")
	}
	results, err := t.runCases(ctx, runner.Out, plan)
	if err != nil {
		return err
	}
	if err := suite.ReportResults(runner.Out, results); err != nil {
		return err
	}
	if t.measuresCoverage() || t.generate {
		return t.cover(ctx, runner, plan, results)
	}
	return nil
}

// runCases runs the cases, and then tests the conversion webhook if there is one.
func (t *testCommand) runCases(ctx context.Context, out *report.Collector, plan *suite.Plan) ([]*suite.Result, error) {
	if t.webhook.URL == "" {
		return suite.RunAll(ctx, plan.Cases(), nil)
	}
	webhook, err := suite.NewWebhook(t.webhook)
	if err != nil {
		return nil, err
	}
	defer webhook.Close()
	results, err := suite.RunAll(ctx, plan.Cases(), webhook)
	if err != nil || t.blocking > 0 {
		return results, err
	}
	t.roundTrips, err = suite.CheckConversion(ctx, webhook, plan.CRDs, results, out)
	return results, err
}

func (t *testCommand) cover(ctx context.Context, runner *run.Runner, plan *suite.Plan, results []*suite.Result) (err error) {
	t.coverage, err = suite.Cover(plan.CRDs, results, runner.Source)
	if err != nil {
		return err
	}
	if t.measuresCoverage() {
		t.coverage.ReportGaps(runner.Out)
		t.coverage.Require(runner.Out, t.minCoverage)
	}
	if t.generate && t.blocking == 0 {
		t.generated, err = suite.Generate(ctx, t.coverage, runner.Engine.Release)
	}
	return err
}
