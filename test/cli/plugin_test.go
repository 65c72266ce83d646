package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/test/controlplane"
)

// installed returns a folder in which the program has the given names.
func installed(t *testing.T, names ...string) string {
	t.Helper()
	folder := t.TempDir()
	for _, name := range names {
		if err := os.Symlink(must(controlplane.Program("crdguard")), filepath.Join(folder, name)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func runTool(t *testing.T, folder, tool string, args ...string) (controlplane.Output, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), must(controlplane.Tool(tool)), args...)
	command.Dir, command.Env = folder, []string{"PATH=" + folder, "HOME=" + folder, "KUBECONFIG=" + os.DevNull}
	return controlplane.Run(command)
}

func TestKubectlPlugin(t *testing.T) {
	folder := installed(t, "kubectl-crdguard", "kubectl_complete-crdguard")
	for args, want := range map[string]string{
		"crdguard check --help":          "kubectl crdguard check PATH...",
		"__complete crdguard che":        "check\t",
		"__complete crdguard check -o s": "sarif\n",
	} {
		if got, err := runTool(t, folder, "kubectl", strings.Fields(args)...); err != nil || !strings.Contains(got.Stdout, want) {
			t.Errorf("kubectl %s: got %+v, %v; want %q", args, got, err, want)
		}
	}
	_, err := runTool(t, folder, "kubectl", "crdguard", "check", caseFile("default-in-map-value-invalid/crd.yaml"))
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		t.Errorf("a faulty CRD gave %v", err)
	}
}

func TestKustomizeFunction(t *testing.T) {
	const function = `apiVersion: v1
kind: ConfigMap
metadata:
  name: crdguard
  annotations:
    config.kubernetes.io/function: |
      exec: {path: ./crdguard}
data:
  crds: supplied.yaml
`
	const resources = "resources: [crd.yaml, object.yaml]\n"
	build := func(kustomization, crd, object string) (controlplane.Output, error) {
		folder := installed(t, "crdguard")
		for name, text := range map[string]string{
			"kustomization.yaml": kustomization, "crdguard.yaml": function, "crd.yaml": crd, "object.yaml": object,
			"supplied.yaml": readCase("upgrade-field-removed/old.yaml"),
		} {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		return runTool(t, folder, "kustomize", "build", "--enable-alpha-plugins", "--enable-exec", ".")
	}
	good, bad := readCase("default-in-map-value-invalid/fixed.yaml"), readCase("default-in-map-value-invalid/crd.yaml")
	object := readCase("upgrade-field-removed/object.yaml")

	want := must(build(resources, good, object))
	const guarded = resources + "transformers: [crdguard.yaml]\n"
	if got, err := build(guarded, good, object); err != nil || got.Stdout != want.Stdout {
		t.Errorf("it changed the output: %v\n%s", err, got.Stdout)
	}
	if got, err := build(guarded, bad, object); err == nil || !strings.Contains(got.Stderr, "spec.queues.*.workers") {
		t.Errorf("a faulty CRD gave %v", err)
	}
	if got, err := build(guarded, good, object+"  typo: 1\n"); err == nil || !strings.Contains(got.Stderr, "spec.typo") {
		t.Errorf("a faulty object gave %v", err)
	}
}
