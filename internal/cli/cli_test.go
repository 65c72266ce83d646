package cli

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"

	"github.com/crdguard/crdguard/test/controlplane"
)

var update = flag.Bool("update", false, "rewrite the output that scripts compare with")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"crdguard": func() { os.Exit(Main(context.Background(), os.Args)) },
		"dry-run":  func() { os.Exit(DryRun(context.Background(), os.Args[1:])) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			// The .git folder ends the search for a policy file.
			if err := os.Mkdir(filepath.Join(env.WorkDir, ".git"), 0o700); err != nil {
				return err
			}
			if err := os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("testdata", "common"))); err != nil {
				return err
			}
			helm, err := controlplane.Tool("helm")
			if err != nil {
				return err
			}
			env.Setenv("HELM_FOLDER", filepath.Dir(helm))
			cases, err := filepath.Abs(filepath.Join("..", "..", "test", "cases"))
			env.Setenv("CASES", cases)
			env.Setenv("KUBECONFIG", os.DevNull)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs a program that must end with the given status.
func exits(script *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := script.Exec(args[1], args[2:]...)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		status = exit.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		script.Fatalf("exit status %d", status)
	}
}

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestReferencePageIsCurrent(t *testing.T) {
	var generated strings.Builder
	writeReference(&generated, allChecks())
	if diff := cmp.Diff(readDoc(t, "checks.md"), generated.String()); diff != "" {
		t.Errorf("docs/checks.md is stale; run make generate:\n%s", diff)
	}
}

func TestManualHasEveryCommandAndFlag(t *testing.T) {
	manual := readDoc(t, "cli.md")
	for _, command := range newRoot().Commands() {
		if !strings.Contains(manual, "`"+command.Name()) {
			t.Errorf("docs/cli.md lacks the command %s", command.Name())
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(manual, "--"+flag.Name) {
				t.Errorf("docs/cli.md lacks %s --%s", command.Name(), flag.Name)
			}
		})
	}
}

func TestShare(t *testing.T) {
	const budget = 10_000_000
	for cost, want := range map[uint64]string{
		0: "0.0%", 1: "<0.1%", budget / 2: "50.0%", budget: "100.0%", budget + 1: "100.1%", 1234 * budget: "1,234x", 1<<64 - 1: ">1,000,000x",
	} {
		if got := share(cost, budget); got != want {
			t.Errorf("a cost of %d is %s, want %s", cost, got, want)
		}
	}
}

func TestProgressOverwritesOneLine(t *testing.T) {
	var out strings.Builder
	line := Progress{out: &out}
	line.Show(auditProgress(3, 10, 1))
	line.Clear()
	if want := clearLine + "Audited 3 of 10 CRDs and 1 stored object" + clearLine; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
