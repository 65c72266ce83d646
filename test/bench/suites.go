package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/crdguard/crdguard/test/checkout"
)

// suite is some Go benchmarks, picked by arguments of go test.
type suite struct {
	name string
	args []string
}

var suites = []suite{
	{"mutations", []string{"-bench=.", "./internal/webhook/admission"}},
	{"library", []string{"-bench=.", "./pkg/...", "./internal/core/...", "./internal/cli/manifest"}},
	testOnAPIServer,
	onAPIServer("admission-answer", "BenchmarkAnswer"),
	onAPIServer("admission-dry-run", "BenchmarkDryRunCreate"),
	onAPIServer("admission-replay", "BenchmarkReplay"),
	onAPIServer("admission-burst", "BenchmarkBurst"),
}

// onAPIServer is a benchmark that repeats its own work and reports its own ratios.
func onAPIServer(name, benchmark string) suite {
	return suite{name, []string{"-bench=^" + benchmark + "$", "-benchtime=1x", "./test/e2e"}}
}

func (s suite) run(ctx context.Context) error {
	fmt.Printf("\n%s:\n", s.name)
	// One package at a time, or they would share the cores.
	cmd := exec.CommandContext(ctx, "go", append([]string{"test", "-p=1", "-run=^$", "-timeout=60m"}, s.args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = checkout.Root(), os.Stdout, os.Stderr
	return cmd.Run()
}
