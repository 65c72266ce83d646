package suites

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/suite"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crdtest"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/checkout"
	"github.com/crdguard/crdguard/test/controlplane"
)

func load(tb testing.TB, release schema.Release, paths ...string) *suite.Plan {
	tb.Helper()
	files, err := manifest.Find(paths, nil)
	if err != nil {
		tb.Fatal(err)
	}
	plan, err := suite.Load(tb.Context(), engine.New(engine.Options{Release: release}), suite.Input{Suites: files})
	if err != nil {
		tb.Fatal(err)
	}
	for _, problem := range plan.Problems {
		if !problem.Tolerated {
			tb.Fatal(suite.Describe(problem))
		}
	}
	if len(plan.Cases()) == 0 {
		tb.Fatalf("%q hold no case", paths)
	}
	return plan
}

// generate writes a suite for every rule of the CRDs at the paths, and returns its file.
func generate(t *testing.T, release schema.Release, paths ...string) string {
	t.Helper()
	coverage, err := suite.Cover(load(t, release, paths...).CRDs, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	generated, err := suite.Generate(t.Context(), coverage, release)
	if err != nil || generated.Cases == 0 || len(generated.Uncovered) > 0 {
		t.Fatalf("generated %+v: %v", generated, err)
	}
	file := filepath.Join(t.TempDir(), "generated.yaml")
	if err := os.WriteFile(file, []byte(generated.Suites), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestCasesEndAsOnARealServer(t *testing.T) {
	server := newRealServer(t)
	paths := []string{"testdata", filepath.Join(checkout.Root(), "internal", "cli", "suite", "testdata", "queues")}
	paths = append(paths, generate(t, server.release, paths...))
	for _, c := range load(t, server.release, paths...).Cases() {
		t.Run(c.Suite.Name+"/"+c.Title(), func(t *testing.T) {
			ours, theirs := suite.Run(t.Context(), c, nil).Failure, server.run(t, c)
			if mustFail := strings.HasPrefix(c.Suite.Origin.File(), filepath.Join("testdata", "fail")); mustFail != (theirs != nil) {
				t.Errorf("on the API server the failure is %+v", theirs)
			}
			// The API server puts more words before the unknown fields of an example.
			if c.List == suite.Examples && ours != nil && theirs != nil && strings.HasSuffix(theirs.Actual, ours.Actual) {
				return
			}
			if diff := cmp.Diff(theirs, ours); diff != "" {
				t.Errorf("the API server (-) and crdguard (+) differ:\n%s", diff)
			}
		})
	}
}

// openShiftRelease is the one whose messages the suites of openshift/api expect.
const openShiftRelease schema.Release = 32

func TestSuitesOfOpenShift(t *testing.T) {
	crdtest.Run(t, crdtest.Options{Release: openShiftRelease}, controlplane.SuitesBeside(controlplane.Corpus(t)))
}

// BenchmarkOpenShift times the suites of openshift/api on an API server that installs each suite's CRD in turn, as
// their own runner does, and then times crdguard test. The server's start is not counted.
func BenchmarkOpenShift(b *testing.B) {
	folder := controlplane.SuitesBeside(controlplane.Corpus(b))
	server := newRealServer(b)
	plan := load(b, server.release, folder)
	var onServer []*suite.Failure
	for b.Loop() {
		onServer = nil
		for _, s := range plan.Suites {
			for _, c := range s.Cases {
				onServer = append(onServer, server.run(b, c))
			}
			if err := server.uninstall(b.Context()); err != nil {
				b.Fatal(err)
			}
		}
	}
	// A release with other messages fails some cases, and must fail the same in both.
	for i, c := range plan.Cases() {
		if ours := suite.Run(b.Context(), c, nil).Failure; (ours == nil) != (onServer[i] == nil) {
			b.Errorf("%s, %s: the failure is %+v, and on the API server %+v", c.Suite.Origin.File(), c.Title(), ours, onServer[i])
		}
	}
	ours := timeCommand(b, "test", "--fail-on=never", "--kubernetes-version", server.release.String(), "--crds", folder, folder)
	b.ReportMetric(float64(len(onServer)), "cases")
	b.ReportMetric(ours.Seconds(), "crdguard-s")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "apiserver-s")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/ours.Seconds(), "speed-up")
}

// timeCommand returns the median time of a few runs of crdguard.
func timeCommand(b *testing.B, args ...string) time.Duration {
	b.Helper()
	program, err := controlplane.Program("crdguard")
	if err != nil {
		b.Fatal(err)
	}
	times := make([]time.Duration, 5)
	for i := range times {
		start := time.Now()
		if _, err := controlplane.Run(exec.CommandContext(b.Context(), program, args...)); err != nil {
			b.Fatal(err)
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2]
}
