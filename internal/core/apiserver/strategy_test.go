package apiserver_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/klog/v2"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/test/fixture"
)

// strategies are what the API server prepares and validates the writes of one version with.
type strategies struct {
	create         rest.RESTCreateStrategy
	update, status rest.RESTUpdateStrategy
}

func newStrategies(t *testing.T, v *schema.Version) strategies {
	t.Helper()
	whole, _, err := validation.NewSchemaValidator(v.Internal())
	if err != nil {
		t.Fatal(err)
	}
	ofStatus, _, err := validation.NewSchemaValidator(new(v.Internal().Properties["status"]))
	if err != nil {
		t.Fatal(err)
	}
	var status *apiextensions.CustomResourceSubresourceStatus
	if v.HasStatus() {
		status = &apiextensions.CustomResourceSubresourceStatus{}
	}
	kind := runtimeschema.FromAPIVersionAndKind(v.APIVersion(), "Widget")
	strategy := customresource.NewStrategy(crdserverscheme.NewUnstructuredObjectTyper(), true, kind, whole, ofStatus,
		&v.Root().Structural, status, (*apiextensions.CustomResourceSubresourceScale)(v.Scale()), nil)
	return strategies{strategy, strategy, customresource.NewStatusStrategy(strategy)}
}

// decoded returns a pruned and defaulted copy of an object, or nil if it cannot be decoded.
func decoded(v *schema.Version, object map[string]any) *unstructured.Unstructured {
	object = runtime.DeepCopyJSON(object)
	s := &v.Root().Structural
	pruning.Prune(object, s, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s)
	if objectmeta.Coerce(nil, object, s, false, false) != nil {
		return nil
	}
	defaulting.Default(object, s)
	return &unstructured.Unstructured{Object: object}
}

func TestWritesAgreeWithUpstreamsStrategy(t *testing.T) {
	ctx, seen := request.WithNamespace(klog.NewContext(t.Context(), klog.Logger{}), "default"), map[string]int{}
	for seed := range 250 {
		g := fixture.NewGenerator(seed)
		root := g.WrittenSchema()
		v := fixture.Schema(t, fixture.Manifest(g.WrittenVersion("v1", true, root))).Versions[0]
		if !compiles(v) {
			continue
		}
		upstream := newStrategies(t, v)
		for range 12 {
			// It need not be valid, as under an earlier schema.
			stored := g.EditObject(root, storedWidget("v1", nil))
			old, err := apiserver.Server{CRD: v.CRD}.Read(ctx, stored, v)
			if err != nil {
				t.Fatal(err)
			}
			object := g.EditObject(root, old)
			if decoded(v, object) == nil {
				continue
			}
			compare := func(name string, write func(apiserver.Server, map[string]any) apiserver.Result, upstream func(*unstructured.Unstructured) error) {
				want := decoded(v, object)
				refusal := upstream(want)
				got := write(apiserver.Server{CRD: v.CRD}, runtime.DeepCopyJSON(object))
				unconfirmed := write(apiserver.Server{CRD: v.CRD, Unconfirmed: true}, runtime.DeepCopyJSON(object))
				difference := cmp.Diff(fixture.Causes(refusal), fixture.Causes(apierrors.NewInvalid(runtimeschema.GroupKind{}, "w", got.Errors)))
				if refusal == nil {
					difference += cmp.Diff(withoutIdentity(want.Object), withoutIdentity(got.Stored))
				}
				if difference != "" || got.Refused() != (refusal != nil) || unconfirmed.Refused() != (refusal != nil) {
					t.Fatalf("seed %d, %s: refused %t, unconfirmed %t, and upstream says %v (-want +got):\n%s\nold %s\nnew %s\nschema %s", seed, name,
						got.Refused(), unconfirmed.Refused(), refusal, difference, text.ShowWhole(old), text.ShowWhole(object), text.ShowWhole(root))
				}
				seen[fmt.Sprint(name, " refused: ", refusal != nil)]++
				if refusal == nil && name != "create" && !v.Root().Allows(got.Stored) {
					seen[name+" ratcheted"]++
				}
			}
			updateBy := func(strategy rest.RESTUpdateStrategy) func(*unstructured.Unstructured) error {
				return func(u *unstructured.Unstructured) error {
					return rest.BeforeUpdate(strategy, ctx, u, &unstructured.Unstructured{Object: runtime.DeepCopyJSON(old)})
				}
			}
			compare("create", func(s apiserver.Server, o map[string]any) apiserver.Result { return s.Create(ctx, o) },
				func(u *unstructured.Unstructured) error { return rest.BeforeCreate(upstream.create, ctx, u) })
			compare("update", func(s apiserver.Server, o map[string]any) apiserver.Result { return s.Update(ctx, o, stored) }, updateBy(upstream.update))
			if v.HasStatus() {
				compare("status", func(s apiserver.Server, o map[string]any) apiserver.Result { return s.UpdateStatus(ctx, o, stored) }, updateBy(upstream.status))
			}
		}
	}
	for _, outcome := range []string{
		"create refused: true", "create refused: false", "update refused: true", "update refused: false", "update ratcheted",
		"status refused: true", "status refused: false", "status ratcheted",
	} {
		if seen[outcome] < 100 {
			t.Errorf("only %d writes were of the kind %q", seen[outcome], outcome)
		}
	}
}

// storedWidget returns an object with the metadata that a server assigns, and with some more keys.
func storedWidget(version string, keys map[string]any) map[string]any {
	object := map[string]any{"apiVersion": "example.com/" + version, "kind": "Widget", "metadata": map[string]any{
		"name": "w", "namespace": "default", "uid": "1", "resourceVersion": "7", "generation": int64(3), "creationTimestamp": "2020-01-01T00:00:00Z",
	}}
	maps.Copy(object, keys)
	return object
}

// withoutIdentity drops the metadata that the API server assigns outside its strategies.
func withoutIdentity(object map[string]any) map[string]any {
	object = runtime.DeepCopyJSON(object)
	for _, key := range []string{"uid", "resourceVersion", "creationTimestamp"} {
		unstructured.RemoveNestedField(object, "metadata", key)
	}
	return object
}
