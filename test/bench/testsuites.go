package main

import (
	"context"
	"path/filepath"

	"github.com/crdguard/crdguard/test/controlplane"
)

// The workloads of crdguard test. The one suite is among the largest, and its CRD has to be found among all.
var (
	testOneSuite  = testSuites("test-one", "route-v1-routes-aaa_ungated")
	testAllSuites = testSuites("test-suites", "")

	// testOnAPIServer takes minutes, so it runs once and reports its own ratio, which should reach 100.
	testOnAPIServer = suite{"test-suites-apiserver", []string{"-bench=^BenchmarkOpenShift$", "-benchtime=1x", "./test/suites"}}
)

func testSuites(name, folder string) workload {
	return alone(name, func(_ context.Context, in *inputs) command {
		all := controlplane.SuitesBeside(in.corpus(""))
		return in.crdguard("test", "--kubernetes-version=1.32", "--crds", all, filepath.Join(all, folder)).printing(" passed, 0 failed")
	})
}
