package cli

import (
	"context"
	"errors"
	"fmt"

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

	// blocking counts the problems that kept cases from running.
	blocking int
	coverage *suite.Coverage
	remarks  []string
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
  crdguard test --crds config/crd/bases test/crd --coverage --source api`,
	}
	t := &testCommand{Session: NewSession(command, report.Formats...).WithSource()}
	flags := command.Flags()
	flags.StringArrayVar(&t.crds, "crds", nil, "test the CRDs at this `path` (repeatable)")
	flags.BoolVar(&t.showCoverage, "coverage", false, "list each CEL rule, and whether a case saw it pass and refuse")
	flags.Float64Var(&t.minCoverage, "min-coverage", 0, "fail unless this `percentage` of the CEL rules was seen both to pass and to refuse")
	command.RunE = t.run
	return command
}

func (t *testCommand) run(command *cobra.Command, paths []string) error {
	if err := t.checkFlags(paths); err != nil {
		return usageError(command, err)
	}
	input := suite.Input{Suites: t.Find(paths...), CRDs: t.Find(t.crds...), AllCRDs: t.measuresCoverage()}
	return t.Run(func(runner *run.Runner) error { return t.test(command.Context(), runner, input) }, t.write)
}

func (t *testCommand) checkFlags(paths []string) error {
	switch inRange := t.minCoverage >= 0 && t.minCoverage <= 100; {
	case len(paths) == 0:
		return errors.New("give a suite: " + PathsArgument)
	case !inRange:
		return errors.New("--min-coverage is a percentage from 0 to 100")
	}
	return nil
}

func (t *testCommand) measuresCoverage() bool { return t.showCoverage || t.minCoverage > 0 }

func (t *testCommand) test(ctx context.Context, runner *run.Runner, input suite.Input) error {
	plan, err := suite.Load(ctx, runner.Engine, input)
	if err != nil {
		return err
	}
	t.blocking, err = plan.Report(runner.Out)
	if err != nil {
		return err
	}
	cases := plan.Cases()
	if len(cases) == 0 && t.blocking == 0 {
		return errors.New("found no test case: no suite has one, and no object is of the CRDs' kinds")
	}
	results, err := suite.RunAll(ctx, cases, nil)
	if err != nil {
		return err
	}
	if err := suite.ReportResults(runner.Out, results); err != nil {
		return err
	}
	if t.measuresCoverage() {
		return t.cover(runner, plan, results)
	}
	return nil
}

func (t *testCommand) cover(runner *run.Runner, plan *suite.Plan, results []*suite.Result) (err error) {
	t.coverage, err = suite.Cover(plan.CRDs, results, runner.Source)
	if err != nil {
		return err
	}
	t.coverage.ReportGaps(runner.Out)
	t.coverage.Require(runner.Out, t.minCoverage)
	t.remarks = append(t.remarks, fmt.Sprintf("Covered %s.", t.coverage))
	return nil
}
