// Package cli_test runs the crdguard program against a real API server, kubectl and kustomize.
package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/test/checkout"
	"github.com/crdguard/crdguard/test/controlplane"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func caseFile(path string) string { return filepath.Join(checkout.Root(), "test", "cases", path) }

func readCase(path string) string { return string(must(os.ReadFile(caseFile(path)))) }

// result is how a run of crdguard ended.
type result struct {
	controlplane.Output
	status int
}

func crdguard(t *testing.T, as *controlplane.Client, stdin string, args ...string) result {
	t.Helper()
	command := exec.CommandContext(t.Context(), must(controlplane.Program("crdguard")), args...)
	command.Env, command.Stdin, command.Dir = as.Env(), strings.NewReader(stdin), t.TempDir()
	output, err := controlplane.Run(command)
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return result{output, command.ProcessState.ExitCode()}
}

// reportOf runs a command that must end with the given status, and returns its report.
func reportOf(t *testing.T, as *controlplane.Client, status int, stdin string, args ...string) *report.Report {
	t.Helper()
	got := crdguard(t, as, stdin, append(args, "-o", "json")...)
	var decoded report.Report
	if err := json.Unmarshal([]byte(got.Stdout), &decoded); err != nil || got.status != status || got.Stderr != "" {
		t.Fatalf("crdguard %s: status %d, want %d (%v)\n%s%s", args, got.status, status, err, got.Stdout, got.Stderr)
	}
	return &decoded
}

// only returns the one finding of a report that matches.
func only(t *testing.T, in *report.Report, matches func(report.Finding) bool) report.Finding {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(in.Findings), func(f report.Finding) bool { return !matches(f) })
	if len(found) != 1 {
		t.Fatalf("%d findings match, want 1, of %s", len(found), must(json.MarshalIndent(in.Findings, "", " ")))
	}
	return found[0]
}

func about(crd string) func(report.Finding) bool {
	return func(f report.Finding) bool { return f.CRD == crd }
}

func apply(t *testing.T, plane *controlplane.Plane, manifests ...string) {
	t.Helper()
	if _, err := plane.KubectlInput(t.Context(), strings.Join(manifests, "\n---\n"), "apply", "--server-side", "-f", "-"); err != nil {
		t.Fatal(err)
	}
}

// eventually waits for the API server to act on a CRD or a role, which it does soon after the write.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		return done(), nil
	})
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

// store creates objects of a namespaced kind in example.com/v1, named "object-N", from a function of N.
func store(t *testing.T, plane *controlplane.Plane, kind string, count int, spec func(int) string) {
	t.Helper()
	resource := runtimeschema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: strings.ToLower(kind) + "s"}
	client := dynamic.NewForConfigOrDie(plane.Config).Resource(resource).Namespace("default")
	for i := range count {
		var object unstructured.Unstructured
		text := fmt.Sprintf("{apiVersion: example.com/v1, kind: %s, metadata: {name: object-%03d}, spec: %s}", kind, i, spec(i))
		err := yaml.Unmarshal([]byte(text), &object)
		eventually(t, kind+" is served", func() bool {
			if err == nil || apierrors.IsNotFound(err) {
				_, err = client.Create(t.Context(), &object, metav1.CreateOptions{})
			}
			return !apierrors.IsNotFound(err)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
