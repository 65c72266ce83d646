package crdtest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/pkg/crdtest"
)

const project = "../../internal/cli/suite/testdata/queues"

// TestQueues passes by itself, and is also the test that TestFailures runs on other input.
func TestQueues(t *testing.T) {
	options := crdtest.Options{CRDs: []string{project + "/config/crd/bases"}, MinCoverage: 33}
	paths := []string{project + "/test/crd", project + "/config/samples"}
	if other := os.Getenv("CRDTEST_SUITES"); other != "" {
		paths = []string{other}
	}
	crdtest.Run(t, options, paths...)
}

func TestFailures(t *testing.T) {
	const header = "name: S\ncrdName: queues.example.com\ntests:\n  onCreate:\n"
	for name, row := range map[string]struct {
		suite string
		wants []string
	}{
		"a case": {
			header + "    - {name: c, initial: 'spec: {storage: Disk}', expected: 'spec: {storage: Disk, minWorkers: 1}'}",
			[]string{"FAIL: TestQueues/S/onCreate:_c", "suite.yaml:5: the stored object", "+ spec.maxWorkers: 4"},
		},
		"a misspelt key": {header + "    - {initial: 'spec: {}', expectError: x}", []string{`suite.yaml:5: unknown key "expectError"`}},
		"no case":        {header, []string{"found no test case"}},
		"coverage":       {header + "    - {initial: 'spec: {storage: Disk}'}", []string{"cover 0 of 3 rules", "no case saw this rule refuse: self.minWorkers"}},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "suite.yaml")
			if err := os.WriteFile(file, []byte(row.suite), 0o600); err != nil {
				t.Fatal(err)
			}
			test := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestQueues$")
			test.Env = append(os.Environ(), "CRDTEST_SUITES="+file)
			output, err := test.CombinedOutput()
			for _, want := range row.wants {
				if err == nil || !strings.Contains(string(output), want) {
					t.Errorf("want a failure with %q, got %v:\n%s", want, err, output)
				}
			}
		})
	}
}
