// Package crdtest runs test suites for CRDs from a Go test, with no cluster. The suites have the format of
// github.com/openshift/api, which docs/testing.md describes.
package crdtest

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/render"
	"github.com/crdguard/crdguard/internal/cli/suite"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Options say what the suites run against.
type Options struct {
	// CRDs are files and folders. With none, the CRDs are looked for among the suites.
	CRDs []string
	// Release is the Kubernetes release whose behaviour and messages are expected. Zero is the newest known.
	Release crd.Release
	// MinCoverage is the percentage of CEL rules that cases must see both pass and refuse.
	MinCoverage float64
}

// Run runs the suites and example objects in files and folders: each suite as a subtest, and each case as a subtest
// of that. The test fails if a suite has a mistake, if an API server would refuse a CRD, or if there is no case.
func Run(t *testing.T, options Options, paths ...string) {
	t.Helper()
	plan, err := load(t, options, paths)
	if err != nil {
		t.Fatal(err)
	}
	reportProblems(t, plan)
	if len(plan.Cases()) == 0 {
		t.Fatalf("found no test case in %q", paths)
	}
	for _, s := range plan.Suites {
		t.Run(s.Name, func(t *testing.T) { runSuite(t, s) })
	}
	if options.MinCoverage > 0 {
		t.Run("coverage", func(t *testing.T) { requireCoverage(t, plan, options.MinCoverage) })
	}
}

func load(t *testing.T, options Options, paths []string) (*suite.Plan, error) {
	t.Helper()
	suites, err := render.Find(t.Context(), paths, os.Stdin)
	if err != nil {
		return nil, err
	}
	input := suite.Input{Suites: suites, AllCRDs: options.MinCoverage > 0}
	if len(options.CRDs) > 0 {
		crds, err := render.Find(t.Context(), options.CRDs, os.Stdin)
		if err != nil {
			return nil, err
		}
		input.CRDs = append([]*manifest.File{}, crds...)
	}
	return suite.Load(t.Context(), engine.New(engine.Options{Release: options.Release}), input)
}

func reportProblems(t *testing.T, plan *suite.Plan) {
	t.Helper()
	for _, problem := range plan.Problems {
		if problem.Tolerated {
			t.Log(text.Printable(suite.Describe(problem)))
		} else {
			t.Error(text.Printable(suite.Describe(problem)))
		}
	}
	for _, c := range plan.CRDs {
		for _, f := range c.Refusals {
			t.Error(text.Printable(c.Origin.File() + ": an API server refuses the CRD " + c.Name + ": " + f.Message))
		}
	}
}

func runSuite(t *testing.T, s *suite.Suite) {
	t.Helper()
	locate := sync.OnceValues(s.Locate)
	for _, c := range s.Cases {
		t.Run(c.Title(), func(t *testing.T) {
			failure := suite.Run(t.Context(), c, nil).Failure
			if failure == nil {
				return
			}
			positions, err := locate()
			if err != nil {
				t.Error(err)
			}
			lines := failure.Lines()
			for i, line := range lines {
				lines[i] = text.Printable(line)
			}
			t.Errorf("%s:%d: %s", text.Printable(s.Origin.File()), positions[c].Line, strings.Join(lines, "\n"))
		})
	}
}

// requireCoverage runs every case itself, so that go test's -run cannot lower the result.
func requireCoverage(t *testing.T, plan *suite.Plan, percent float64) {
	t.Helper()
	results, err := suite.RunAll(t.Context(), plan.Cases(), nil)
	if err != nil {
		t.Fatal(err)
	}
	coverage, err := suite.Cover(plan.CRDs, results, nil)
	if err != nil {
		t.Fatal(err)
	}
	if coverage.Reaches(percent) {
		return
	}
	t.Errorf("the cases cover %s, and MinCoverage is %g", coverage, percent)
	for _, r := range coverage.Rules {
		if !r.Covered() {
			t.Log(r.DescribeGap())
		}
	}
}
