package fixes_test

import (
	"go/format"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdguard/crdguard/test/checkout"
	"github.com/crdguard/crdguard/test/controlplane"
)

// newOperator returns a Go module with the requirements of this one, so that nothing has to be downloaded.
func newOperator(t *testing.T) string {
	t.Helper()
	folder := copyOf(t, filepath.Join("testdata", "operator"))
	for _, name := range []string{"go.mod", "go.sum"} {
		content := string(must(os.ReadFile(filepath.Join(checkout.Root(), name))))
		content = strings.Replace(content, "module github.com/crdguard/crdguard", "module example.com/operator", 1)
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func generate(t *testing.T, folder string) {
	t.Helper()
	run(t, folder, must(controlplane.Tool("controller-gen")), "crd", "paths=./api/v1", "output:crd:dir=crds")
}

func TestFixedMarkersGenerateACleanCRD(t *testing.T) {
	folder := newOperator(t)
	generate(t, folder)
	generated := contents(t, filepath.Join(folder, "crds"))

	found := map[string]bool{}
	for _, f := range check(t, folder, "crds", "--source", "api").Findings {
		found[f.Check] = true
		if f.Source == nil || f.Fix == nil {
			t.Errorf("%s at %s has the source %v and the fix %v: %s", f.Check, f.Field, f.Source, f.Fix, f.Help)
		}
	}
	want := []string{
		"cel-fails-to-run", "cel-immutability-bypass", "cel-over-budget", "pattern-alternation-escapes-anchors", "pruning-preservation-stops-short",
		"pruning-template-metadata", "schema-enum-impossible", "schema-string-constraint-on-list", "subresource-status-missing",
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(found))); diff != "" {
		t.Errorf("the checks that find something:\n%s", diff)
	}

	fixAll := []string{"crds", "--source", "api", "--fix", "--unsafe-fixes"}
	check(t, folder, fixAll...)
	if diff := cmp.Diff(generated, contents(t, filepath.Join(folder, "crds"))); diff != "" {
		t.Errorf("the generated file was edited:\n%s", diff)
	}
	fixed := contents(t, filepath.Join(folder, "api"))
	for name, content := range fixed {
		if string(must(format.Source([]byte(content)))) != content {
			t.Errorf("gofmt would change %s", name)
		}
	}
	check(t, folder, fixAll...)
	if diff := cmp.Diff(fixed, contents(t, filepath.Join(folder, "api"))); diff != "" {
		t.Errorf("a second run changed the types:\n%s", diff)
	}

	generate(t, folder)
	for _, f := range check(t, folder, "crds").Findings {
		t.Errorf("after regenerating: %s at %s: %s", f.Check, f.Field, f.Message)
	}
}
