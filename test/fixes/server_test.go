package fixes_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/fixture"
)

var definitions = runtimeschema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

type server struct{ dynamic.Interface }

func TestOnAServer(t *testing.T) {
	config := rest.CopyConfig(controlplane.New(t, controlplane.Options{}).Config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	s := server{dynamic.NewForConfigOrDie(config)}
	t.Run("fixed rules", s.testFixedRules)
	t.Run("corpus", s.testCorpus)
}

// install creates a CRD under another group, so that two forms of it can be installed together.
// It returns how to reach the objects of a version.
func (s server) install(t *testing.T, manifest map[string]any, group string) func(version string) dynamic.ResourceInterface {
	t.Helper()
	crd := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(manifest)}
	spec := crd.Object["spec"].(map[string]any)
	plural := spec["names"].(map[string]any)["plural"].(string)
	spec["group"] = group
	delete(spec, "conversion")
	crd.SetName(plural + "." + group)
	crd.SetAnnotations(nil)
	if _, err := s.Resource(definitions).Create(t.Context(), crd, metav1.CreateOptions{FieldValidation: "Strict"}); err != nil {
		t.Fatal(err)
	}
	return func(version string) dynamic.ResourceInterface {
		objects := s.Resource(runtimeschema.GroupVersionResource{Group: group, Version: version, Resource: plural})
		if spec["scope"] == "Namespaced" {
			return objects.Namespace("default")
		}
		return objects
	}
}

// create waits until the kind is served.
func create(t *testing.T, in dynamic.ResourceInterface, object *unstructured.Unstructured, dryRun ...string) (created *unstructured.Unstructured, err error) {
	t.Helper()
	_ = wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		created, err = in.Create(ctx, object, metav1.CreateOptions{DryRun: dryRun, FieldValidation: "Strict"})
		return !apierrors.IsNotFound(err), nil
	})
	return created, err
}

func (s server) testFixedRules(t *testing.T) {
	const immutable = "x-kubernetes-validations: [{rule: self == oldSelf}]"
	folder := t.TempDir()
	manifest := fixture.Fragment(t, `{type: object, x-kubernetes-validations: [{rule: "self.tier != 'remote' || has(self.zone)"}],
		properties: {tier: {type: string, maxLength: 9}, zone: {type: string, maxLength: 9, `+immutable+`}, safe: {type: boolean, `+immutable+`}}}`)
	name := filepath.Join(folder, "crd.json")
	if err := os.WriteFile(name, []byte(text.ShowWhole(manifest)), 0o600); err != nil {
		t.Fatal(err)
	}
	if left := check(t, folder, name, "--fix", "--unsafe-fixes").Findings; len(left) > 0 {
		t.Fatalf("the fixes leave %+v", left)
	}
	widgets := s.install(t, fixture.File(t, name)[0], "example.com")("v1")
	for i, test := range []struct{ created, updated, refusal string }{
		{"{}", "{zone: a}", ""},
		{"{}", "{tier: remote}", "failed rule"},
		{"{zone: a}", "{}", "zone cannot be removed"},
		{"{safe: true}", "{}", "safe is immutable"},
		{"{}", "{safe: true}", "safe is immutable"},
		// This is how a Go client writes the object back.
		{"{safe: false, zone: ''}", "{}", ""},
	} {
		object, err := create(t, widgets, &unstructured.Unstructured{Object: fixture.Widget(fmt.Sprint("w", i), fixture.Parse(t, test.created))})
		if err != nil {
			t.Fatal(err)
		}
		object.Object["spec"] = fixture.Parse(t, test.updated)
		_, err = widgets.Update(t.Context(), object, metav1.UpdateOptions{})
		if (err == nil) != (test.refusal == "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("from %s to %s: got the error %v, want %q", test.created, test.updated, err, test.refusal)
		}
	}
}

func (s server) testCorpus(t *testing.T) {
	original := filepath.Join(controlplane.Corpus(t), "crds")
	folder := copyOf(t, original)
	before, after := check(t, original, "."), check(t, folder, ".", "--fix", "--unsafe-fixes")
	wantMostFixed(t, before, after)
	if again := check(t, folder, ".", "--fix", "--unsafe-fixes"); len(again.Fixed) > 0 {
		t.Errorf("a second run fixed %+v", again.Fixed)
	}
	examples, tried := fixture.Corpus(t, "resources"), 0
	for _, fixed := range after.Fixed {
		isIt := func(manifest map[string]any) bool {
			return (&unstructured.Unstructured{Object: manifest}).GetName() == fixed.CRD
		}
		olds, news := fixture.File(t, filepath.Join(original, fixed.Files[0])), fixture.File(t, filepath.Join(folder, fixed.Files[0]))
		tried += s.compare(t, olds[slices.IndexFunc(olds, isIt)], news[slices.IndexFunc(news, isIt)], examples)
	}
	t.Logf("%d fixed CRDs were installed, and took all %d examples that they took before", len(after.Fixed), tried)
	if tried == 0 {
		t.Error("no example was tried")
	}
}

func wantMostFixed(t *testing.T, before, after *report.Report) {
	t.Helper()
	key := func(f *report.Finding) string { return fmt.Sprint(f.Severity, " ", f.Check, " ", f.CRD, " ", f.Field) }
	// The notes on rules that fail to run are about strings that cannot be converted, for which there is no fix.
	isCovered := func(f *report.Finding) bool {
		c, _ := engine.Lookup(f.Check)
		return c.Propose != nil && !strings.HasPrefix(key(f), "note cel-fails-to-run")
	}
	counts, covered, left := map[string]int{}, 0, 0
	for _, f := range before.Findings {
		counts[key(&f)]++
		if isCovered(&f) {
			covered++
		}
	}
	for _, f := range after.Findings {
		if counts[key(&f)]--; counts[key(&f)] < 0 {
			t.Errorf("added: %s: %s", key(&f), f.Message)
		}
		if isCovered(&f) {
			left++
		}
	}
	t.Logf("%d of %d findings are left", left, covered)
	if left*10 > covered {
		t.Error("fewer than 90% were fixed")
	}
}

// compare installs a CRD as fixed, and sends it its examples. It counts those that it accepts, and fails for one that only the old CRD does.
func (s server) compare(t *testing.T, old, fixed map[string]any, examples []map[string]any) (accepted int) {
	t.Helper()
	crd := fixture.Schema(t, fixed)
	definition := crd.Definition
	group := strings.ReplaceAll(definition.Spec.Group, ".", "-")
	inFixed := s.install(t, fixed, group+".fixed.example.com")
	var inOld func(string) dynamic.ResourceInterface
	for _, example := range examples {
		object := &unstructured.Unstructured{Object: example}
		kind := object.GroupVersionKind()
		if kind.Group != definition.Spec.Group || kind.Kind != definition.Spec.Names.Kind || crd.Version(kind.Version) == nil || !crd.Version(kind.Version).Served {
			continue
		}
		send := func(in func(string) dynamic.ResourceInterface, suffix string) error {
			sent := object.DeepCopy()
			sent.SetAPIVersion(group + suffix + "/" + kind.Version)
			sent.SetNamespace("")
			_, err := create(t, in(kind.Version), sent, metav1.DryRunAll)
			return err
		}
		refusal := send(inFixed, ".fixed.example.com")
		if refusal == nil {
			accepted++
			continue
		}
		if inOld == nil {
			inOld = s.install(t, old, group+".old.example.com")
		}
		if send(inOld, ".old.example.com") == nil {
			t.Errorf("the fixes of %s refuse an example: %v", definition.Name, refusal)
		}
	}
	return accepted
}
