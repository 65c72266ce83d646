package mutation_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdguard/crdguard/internal/core/mutation"
)

func TestPreviewNamespace(t *testing.T) {
	const (
		binding  = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, "
		webhooks = "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, "
		system   = "apiVersion: apps/v1, kind: Deployment, "
	)
	for name, test := range map[string]struct {
		namespace      string
		scope          mutation.Scope
		manifest, want string
	}{
		"filled":                  {"shop", mutation.ScopeNamespaced, "", "metadata: {namespace: shop}"},
		"the same":                {"shop", mutation.ScopeNamespaced, "metadata: {namespace: shop}", "metadata: {namespace: shop}"},
		"none given":              {"", mutation.ScopeNamespaced, "metadata: {namespace: a}", "metadata: {namespace: a}"},
		"unknown kind":            {"shop", mutation.ScopeUnknown, "metadata: {}", "metadata: {}"},
		"cluster-scoped":          {"shop", mutation.ScopeCluster, "metadata: {namespace: a}", "metadata: {}"},
		"no cause in kube-system": {"kube-system", mutation.ScopeNamespaced, system, system + "metadata: {namespace: kube-system}"},
		"references": {
			"shop", mutation.ScopeCluster,
			binding + "subjects: [{kind: ServiceAccount}]", binding + "subjects: [{kind: ServiceAccount, namespace: shop}]",
		},
		"an annotation comes first": {
			"shop", mutation.ScopeCluster,
			binding + "metadata: {annotations: {crdguard.io/namespace: a}}, subjects: [{kind: ServiceAccount}]",
			binding + "metadata: {annotations: {crdguard.io/namespace: a}}, subjects: [{kind: ServiceAccount, namespace: a}]",
		},
		"webhook services": {
			"shop", mutation.ScopeCluster,
			webhooks + "webhooks: [{clientConfig: {url: u}}, {clientConfig: {service: {}}}]",
			webhooks + "webhooks: [{clientConfig: {url: u}}, {clientConfig: {service: {namespace: shop}}}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			manifest := parse(t, "{"+test.manifest+"}")
			result, err := mutation.Preview(manifest, mutation.Apply{Namespace: test.namespace, Scope: test.scope})
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(parse(t, "{"+test.want+"}"), applied(manifest, result)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestPreviewRefusesAnotherNamespace(t *testing.T) {
	_, err := mutation.Preview(parse(t, "metadata: {namespace: a}"), mutation.Apply{Namespace: "b", Scope: mutation.ScopeNamespaced})
	if got, ok := errors.AsType[*mutation.NamespaceError](err); !ok || *got != (mutation.NamespaceError{Manifest: "a", Given: "b"}) {
		t.Errorf("got %v", err)
	}
}

func TestPreviewCause(t *testing.T) {
	stored := func(s state) object {
		workload := s.object()
		workload["metadata"].(object)["uid"] = "1"
		return workload
	}
	for name, test := range map[string]struct {
		old      object
		manifest state
		want     string
	}{
		"a manifest declares its cause":  {state{cause: "J-1"}.object(), state{cause: "J-1", image: "shop:2"}, "J-1"},
		"dropped from the manifest":      {state{cause: "J-1"}.object(), state{}, ""},
		"dropped from its owner":         {stored(state{cause: "J-1", owner: "kubectl/Apply"}), state{}, ""},
		"an annotated cause survives":    {stored(state{cause: "J-1"}), state{}, "J-1"},
		"a generated cause survives":     {stored(state{cause: "[auto] a"}), state{}, "[auto] a"},
		"a pending cause labels the new": {stored(state{kind: "DaemonSet", cause: "J-1", pending: true}), state{kind: "DaemonSet", image: "shop:2"}, "J-1"},
		"a new image":                    {stored(state{cause: "J-1"}), state{image: "shop:2"}, "[auto] image app=shop:2"},
	} {
		manifest := test.manifest.object()
		result, err := mutation.Preview(manifest, mutation.Apply{Old: test.old})
		if got, _ := stampOf(applied(manifest, result)); err != nil || got != test.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, test.want)
		}
	}
}

func ExamplePreview() {
	binding := map[string]any{
		"apiVersion": "rbac.authorization.k8s.io/v1",
		"kind":       "ClusterRoleBinding",
		"subjects":   []any{map[string]any{"kind": "ServiceAccount", "name": "operator"}},
	}
	scope := mutation.BuiltInScope(runtimeschema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"})
	result, err := mutation.Preview(binding, mutation.Apply{Namespace: "shop", Scope: scope})
	if err != nil {
		panic(err)
	}
	result.Apply(binding)
	fmt.Println(binding["subjects"])
	// Output: [map[kind:ServiceAccount name:operator namespace:shop]]
}
