// Package action_test runs the shell steps of action.yml as GitHub's runner would.
package action_test

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdguard/crdguard/test/checkout"
	"github.com/crdguard/crdguard/test/controlplane"
)

type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct {
		Steps []struct {
			ID, Run string
			Env     map[string]string
		}
	}
}

var inputReference = regexp.MustCompile(`^\$\{\{ inputs\.([a-z-]+) }}$`)

// runStep runs one step in the working directory, and returns its log and exit status.
func runStep(t *testing.T, id string, inputs map[string]string) (log string, status int) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout.Root(), "action.yml"))
	if err != nil {
		t.Fatal(err)
	}
	var a action
	if err := yaml.Unmarshal(text, &a); err != nil {
		t.Fatal(err)
	}
	for _, step := range a.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Fatalf("the step %q pastes an expression into its script", step.ID)
		}
		if step.ID != id {
			continue
		}
		cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Env = append(os.Environ(), "GITHUB_ACTION_PATH="+checkout.Root(), "GITHUB_OUTPUT=outputs", "RUNNER_TEMP=runner")
		for variable, reference := range step.Env {
			name := inputReference.ReplaceAllString(reference, "$1")
			input, declared := a.Inputs[name]
			if !declared {
				t.Fatalf("%s is no input", reference)
			}
			cmd.Env = append(cmd.Env, variable+"="+cmp.Or(inputs[name], input.Default))
		}
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil {
			t.Fatal(err)
		}
		return string(output), cmd.ProcessState.ExitCode()
	}
	t.Fatalf("there is no step %q", id)
	return "", 0
}

// enterWorkspace moves to an empty folder in which the earlier steps have left the program.
func enterWorkspace(t *testing.T) {
	t.Helper()
	program, err := controlplane.Program("crdguard")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	if err := errors.Join(os.MkdirAll("runner/crdguard", 0o750), os.Symlink(program, "runner/crdguard/crdguard")); err != nil {
		t.Fatal(err)
	}
}

func TestCheckStep(t *testing.T) {
	faulty := filepath.Join(checkout.Root(), "test", "cases", "default-in-map-value-invalid")
	enterWorkspace(t)
	const oddName = "-bad $(exit) crd.yaml"
	if err := errors.Join(
		os.Symlink(filepath.Join(faulty, "crd.yaml"), oddName),
		os.Symlink(filepath.Join(faulty, "fixed.yaml"), "good.yaml"),
		os.WriteFile("broken policy.yaml", []byte("mistyped: 1"), 0o600),
	); err != nil {
		t.Fatal(err)
	}

	for name, test := range map[string]struct {
		inputs map[string]string
		status int
		log    string
	}{
		"clean":          {map[string]string{"path": "good.yaml\n"}, 0, ""},
		"faulty":         {map[string]string{"path": oddName}, 1, "::error file=" + oddName},
		"missing":        {map[string]string{"path": "good.yaml\nabsent"}, 2, "absent"},
		"policy":         {map[string]string{"path": "good.yaml", "config": "broken policy.yaml"}, 2, "mistyped"},
		"more arguments": {map[string]string{"path": "good.yaml", "args": "--kubernetes-version\n1.2"}, 2, "too old"},
		"report file":    {map[string]string{"path": oddName, "format": "sarif", "output-file": "reports/a.sarif"}, 1, ""},
	} {
		if log, status := runStep(t, "check", test.inputs); status != test.status || !strings.Contains(log, test.log) {
			t.Errorf("%s: exit status %d, want %d and %q in:\n%s", name, status, test.status, test.log, log)
		}
	}
	if report, err := os.ReadFile("reports/a.sarif"); err != nil || !strings.Contains(string(report), `"ruleId"`) {
		t.Errorf("the report is %q, %v", report, err)
	}
}

func TestLocateStep(t *testing.T) {
	for version, want := range map[string]string{"": `^key=[0-9a-f]{40,}\n$`, "v1.2.3": `^key=v1\.2\.3\n$`, "latest": `^$`} {
		t.Chdir(t.TempDir())
		log, status := runStep(t, "locate", map[string]string{"version": version})
		outputs, _ := os.ReadFile("outputs")
		if !regexp.MustCompile(want).Match(outputs) || (status == 0) == (version == "latest") {
			t.Errorf("version %q: exit status %d, outputs %q, log %q", version, status, outputs, log)
		}
	}
}
