package action_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdguard/crdguard/test/checkout"
)

// documentedSteps returns the inputs of each step of the action in the workflow that docs/ci.md starts with.
func documentedSteps(t *testing.T) (steps []map[string]string) {
	t.Helper()
	_, rest, _ := strings.Cut(readProjectFile(t, "docs/ci.md"), "```yaml\n")
	text, _, _ := strings.Cut(rest, "```")
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Uses string
				With map[string]string
			}
		}
	}
	if err := yaml.Unmarshal([]byte(text), &workflow); err != nil {
		t.Fatal(err)
	}
	for _, step := range workflow.Jobs["crdguard"].Steps {
		if strings.Contains(step.Uses, "/crdguard@") {
			steps = append(steps, step.With)
		}
	}
	if len(steps) != 3 {
		t.Fatalf("the workflow has the steps %v, want check, breaking and test", steps)
	}
	return steps
}

func readProjectFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout.Root(), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o750), os.WriteFile(name, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func git(t *testing.T, args ...string) {
	t.Helper()
	settings := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false", "-c", "tag.gpgSign=false"}
	if output, err := exec.CommandContext(t.Context(), "git", append(settings, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, output)
	}
}

const cacheTypes = `// +groupName=example.com
package v1

// +kubebuilder:object:root=true
type Cache struct {
	Spec CacheSpec ` + "`json:\"spec\"`" + `
}

type CacheSpec struct {
	// +kubebuilder:validation:Maximum=4
	Size int ` + "`json:\"size\"`" + `
}
`

func TestDocumentedWorkflow(t *testing.T) {
	steps := documentedSteps(t)
	check, breaking, test := steps[0], steps[1], steps[2]
	crd := readProjectFile(t, "internal/cli/testdata/common/crd.yaml")
	sample := readProjectFile(t, "internal/cli/testdata/common/object.yaml")
	enterWorkspace(t)
	expect := func(inputs map[string]string, wantStatus int, wantLog string) {
		t.Helper()
		if log, status := runStep(t, "check", inputs); status != wantStatus || !strings.Contains(log, wantLog) {
			t.Errorf("%v: exit status %d, want %d and %q in:\n%s", inputs, status, wantStatus, wantLog, log)
		}
	}

	write(t, "api/v1/types.go", cacheTypes)
	write(t, "config/crd/bases/caches.yaml", crd)
	write(t, "config/crd/kustomization.yaml", "resources: [bases/caches.yaml]\n")
	write(t, "config/crd/patches/webhook.yaml", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: caches.example.com}}\n")
	write(t, "config/samples/cache.yaml", sample)
	write(t, "config/samples/kustomization.yaml", "resources: [cache.yaml]\n")
	git(t, "init", "-q")
	git(t, "add", "api", "config")
	git(t, "commit", "-qm", "Add the API")
	git(t, "commit", "-qm", "Change nothing", "--allow-empty")
	expect(breaking, 2, "No earlier commit has a tag")
	git(t, "tag", "v1.0.0", "HEAD^")
	for _, step := range steps {
		expect(step, 0, "")
	}

	write(t, "config/crd/bases/caches.yaml", strings.Replace(crd, "maximum: 64", "maximum: 4", 1))
	git(t, "commit", "-qam", "Lower the maximum")
	git(t, "tag", "v1.1.0")
	expect(check, 0, "")
	expect(breaking, 1, "::error file=api/v1/types.go")
	expect(test, 1, "::error file=config/samples/cache.yaml")
	expect(map[string]string{"command": "breaking", "path": "config/crd", "against": "v1.1.0"}, 0, "")
	expect(map[string]string{"command": "breaking", "path": "config/crd", "args": "--against=v1.1.0"}, 0, "")
	expect(map[string]string{"path": "config/samples", "crds": "config/crd\n"}, 1, "object-invalid")
	expect(map[string]string{"command": "apply", "path": "config/crd"}, 2, "must be check, breaking or test")

	git(t, "fetch", "-q", "--depth=1", ".", "HEAD")
	expect(breaking, 2, "fetch-depth: 0")
}
