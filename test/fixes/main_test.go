// Package fixes_test holds crdguard's fixes to the real controller-gen and a real API server.
package fixes_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"testing"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/test/controlplane"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func run(t *testing.T, folder, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = folder
	output, err := controlplane.Run(command)
	if err != nil {
		t.Fatal(err)
	}
	return output.Stdout
}

// check runs crdguard check in a folder, and returns every finding.
func check(t *testing.T, folder string, args ...string) *report.Report {
	t.Helper()
	args = append([]string{"check", "-o", "json", "--min-severity", "note", "--fail-on", "never", "--kubernetes-version", "1.34"}, args...)
	var result report.Report
	if err := json.Unmarshal([]byte(run(t, folder, must(controlplane.Program("crdguard")), args...)), &result); err != nil {
		t.Fatal(err)
	}
	return &result
}

func copyOf(t *testing.T, folder string) string {
	t.Helper()
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(folder)); err != nil {
		t.Fatal(err)
	}
	return copied
}

// contents returns the text of each file in a folder.
func contents(t *testing.T, folder string) map[string]string {
	t.Helper()
	files, all := os.DirFS(folder), map[string]string{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[name] = string(must(fs.ReadFile(files, name)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}
