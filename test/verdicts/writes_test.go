package verdicts_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/test/fixture"
)

// history is a CRD whose objects were stored in v1 while it allowed anything. It then got two versions with schemas.
type history struct {
	*fixture.Generator
	lenient, strict map[string]any
	roots           map[string]map[string]any
	stored          []map[string]any
}

func newHistory(t *testing.T, seed int) *history {
	t.Helper()
	g := fixture.NewGenerator(seed)
	first := g.WrittenSchema()
	second := runtime.DeepCopyJSON(first)
	parts := second["properties"].(map[string]any)
	for _, name := range []string{"spec", "status"} {
		parts[name] = g.Mutate(parts[name].(map[string]any))
	}
	storageMoves := seed%2 == 0
	return &history{
		Generator: g,
		lenient:   inOwnGroup(fixture.Fragment(t, "openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}"), 1000+seed),
		strict:    inOwnGroup(fixture.Manifest(g.WrittenVersion("v1", !storageMoves, first), g.WrittenVersion("v2", storageMoves, second)), 1000+seed),
		roots:     map[string]map[string]any{"v1": first, "v2": second},
	}
}

// compareOnWrites holds each operation of package apiserver to the real one: its response, or each cause of its refusal.
func (s *server) compareOnWrites(t *testing.T) {
	var histories []*history
	var manifests []map[string]any
	for seed := 0; len(histories) < 30; seed++ {
		if h := newHistory(t, seed); s.tryCRD(t, h.strict) == nil {
			histories, manifests = append(histories, h), append(manifests, h.lenient)
		}
	}
	s.install(t, manifests)
	for _, h := range histories {
		s.storeAndTighten(t, h)
	}
	seen := map[string]int{}
	for _, h := range histories {
		s.waitForSecondVersion(t, h)
		for _, stored := range h.stored {
			for _, version := range []string{"v1", "v2"} {
				s.compareOperations(t, h, stored, version, seen)
			}
		}
	}
	for _, operation := range []string{"create", "update", "status", "scale", "scale read"} {
		if accepted, refused := seen[operation+" true"], seen[operation+" false"]; accepted < 15 || refused < 15 {
			t.Errorf("only %d of the operation %s were accepted and %d refused", accepted, operation, refused)
		}
	}
}

func (s *server) storeAndTighten(t *testing.T, h *history) {
	t.Helper()
	c := s.decode(t, h.lenient)
	for i := range 5 {
		object := h.EditObject(h.roots["v1"], map[string]any{
			"apiVersion": schema.Of(c).Versions[0].APIVersion(), "kind": "Widget", "metadata": map[string]any{"name": "w" + strconv.Itoa(i)},
		})
		stored, err := s.objects(c, "v1").Create(t.Context(), &unstructured.Unstructured{Object: object}, metav1.CreateOptions{})
		if err != nil {
			t.Fatal(err)
		}
		h.stored = append(h.stored, stored.Object)
	}
	patch := text.ShowWhole(map[string]any{"spec": h.strict["spec"]})
	if _, err := s.crds().Patch(t.Context(), c.Name(), types.MergePatchType, []byte(patch), metav1.PatchOptions{}); err != nil {
		t.Fatal(err)
	}
}

func (s *server) waitForSecondVersion(t *testing.T, h *history) {
	t.Helper()
	objects := s.objects(s.decode(t, h.strict), "v2")
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := objects.Get(ctx, "w0", metav1.GetOptions{})
		return err == nil, nil
	})
	if err != nil {
		t.Fatalf("v2 is not served: %v", err)
	}
}

func (s *server) compareOperations(t *testing.T, h *history, stored map[string]any, version string, seen map[string]int) {
	t.Helper()
	ctx, c := t.Context(), s.decode(t, h.strict)
	model, v, objects := apiserver.Server{CRD: schema.Of(c)}, schema.Of(c).Version(version), s.objects(c, version)
	name := (&unstructured.Unstructured{Object: stored}).GetName()
	read, err := model.Read(ctx, stored, v)
	object := h.EditObject(h.roots[version], read)
	request := func() *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: runtime.DeepCopyJSON(object)}
	}
	compare := func(operation string, got apiserver.Result, want *unstructured.Unstructured, err error) {
		t.Helper()
		seen[fmt.Sprint(operation, " ", err == nil)]++
		if difference := differenceOf(got, want, err); difference != "" {
			t.Errorf("%s through %s: got %v, and the API server says %v (-want +got):\n%s\nstored %s\nsent %s\nCRD %s", operation, version,
				got.Err, err, difference, text.ShowWhole(withGenerationOnly(stored)), text.ShowWhole(withGenerationOnly(object)), text.ShowWhole(h.strict["spec"]))
		}
	}

	got := apiserver.Result{Object: read, Err: err}
	want, err := objects.Get(ctx, name, metav1.GetOptions{})
	compare("read", got, want, err)

	copied := request()
	copied.SetName("copy")
	copied.SetResourceVersion("")
	want, err = objects.Create(ctx, copied, metav1.CreateOptions{DryRun: dryRun.DryRun})
	compare("create", model.Create(ctx, copied.Object), want, err)

	want, err = objects.Update(ctx, request(), metav1.UpdateOptions{DryRun: dryRun.DryRun})
	compare("update", model.Update(ctx, request().Object, stored), want, err)

	want, err = objects.UpdateStatus(ctx, request(), metav1.UpdateOptions{DryRun: dryRun.DryRun})
	compare("status", model.UpdateStatus(ctx, request().Object, stored), want, err)

	scale, err := model.ReadScale(ctx, stored, v)
	got = apiserver.Result{Object: map[string]any{"replicas": int64(scale.SpecReplicas)}, Err: err}
	want, err = objects.Get(ctx, name, metav1.GetOptions{}, "scale")
	compare("scale read", got, replicasOf(want), err)

	got = model.UpdateScale(ctx, stored, v, 2)
	_, err = objects.Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"replicas":2}}`), metav1.PatchOptions{DryRun: dryRun.DryRun}, "scale")
	compare("scale", got, &unstructured.Unstructured{Object: got.Object}, err)
}

func replicasOf(scale *unstructured.Unstructured) *unstructured.Unstructured {
	if scale == nil {
		return nil
	}
	replicas, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas")
	return &unstructured.Unstructured{Object: map[string]any{"replicas": replicas}}
}

// differenceOf compares a result with the API server's answer, and is empty if they agree.
func differenceOf(got apiserver.Result, want *unstructured.Unstructured, err error) string {
	switch {
	case got.Refused() != (err != nil):
		return fmt.Sprintf("refused: %t, with %v", got.Refused(), got.Errors)
	case err == nil:
		return cmp.Diff(withGenerationOnly(want.Object), withGenerationOnly(got.Object))
	case apierrors.IsInvalid(err):
		return cmp.Diff(fixture.Causes(err), fixture.Causes(apierrors.NewInvalid(runtimeschema.GroupKind{}, "", got.Errors)))
	default:
		return ""
	}
}

// withGenerationOnly returns an object with no metadata but its generation.
func withGenerationOnly(object map[string]any) map[string]any {
	object = runtime.DeepCopyJSON(object)
	object["metadata"] = (&unstructured.Unstructured{Object: object}).GetGeneration()
	return object
}
