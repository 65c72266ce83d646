package admission

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/spf13/pflag"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// deployment is an ordinary one as an API server returned it, managed fields included.
//
//go:embed testdata/deployment.json
var deployment []byte

var upgraded = bytes.ReplaceAll(deployment, []byte("shop:1"), []byte("shop:2"))

const binding = `{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
	"metadata": {"annotations": {"meta.helm.sh/release-namespace": "shop"}}, "subjects": [{"kind": "ServiceAccount", "name": "a"}]}`

// write is a create if old is empty.
func write(object, old []byte) (request admission.Request) {
	request.Operation = admissionv1.Create
	if len(old) > 0 {
		request.Operation = admissionv1.Update
	}
	request.Object.Raw, request.OldObject.Raw = object, old
	request.UserInfo.Username = "alice"
	request.Options.Raw = []byte(`{"fieldManager": "kubectl-set"}`)
	return request
}

func newNamespace(tb testing.TB) admission.Handler {
	tb.Helper()
	handler, err := NewNamespaceMutator(MutationOptions{}, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return handler
}

// patched applies the response's patch with a library other than the one that wrote it.
func patched(t *testing.T, request admission.Request, response admission.Response) []byte {
	t.Helper()
	if len(response.Patches) == 0 {
		return request.Object.Raw
	}
	if err := response.Complete(request); err != nil {
		t.Fatal(err)
	}
	patch, err := jsonpatch.DecodePatch(response.Patch)
	if err != nil {
		t.Fatal(err)
	}
	object, err := patch.Apply(request.Object.Raw)
	if err != nil {
		t.Fatalf("%s: %v", response.Patch, err)
	}
	return object
}

func TestPatches(t *testing.T) {
	withUsers, withoutUsers := NewChangeCauseMutator(MutationOptions{}), NewChangeCauseMutator(MutationOptions{OmitUsers: true})
	for want, test := range map[string]struct {
		handler admission.Handler
		request admission.Request
	}{
		`"kubernetes.io/change-cause":"[auto] alice via kubectl-set: image app=registry.example.com/shop:2"`: {withUsers, write(upgraded, deployment)},
		`"metadata":{"annotations":{"kubernetes.io/change-cause":"[auto] via kubectl-set: create"}}`: {
			withoutUsers, write([]byte(`{"apiVersion": "apps/v1", "kind": "DaemonSet"}`), nil),
		},
		`"name":"a","namespace":"shop"`: {newNamespace(t), write([]byte(binding), nil)},
	} {
		if got := patched(t, test.request, test.handler.Handle(t.Context(), test.request)); !bytes.Contains(got, []byte(want)) {
			t.Errorf("%s\nlacks %s", got, want)
		}
	}
}

func TestOtherRequestsPass(t *testing.T) {
	status, deletion := write(upgraded, deployment), write(nil, deployment)
	status.SubResource, deletion.Operation = "status", admissionv1.Delete
	for _, request := range []admission.Request{status, deletion} {
		if response := NewChangeCauseMutator(MutationOptions{}).Handle(t.Context(), request); !response.Allowed || len(response.Patches) > 0 {
			t.Errorf("%s %s: got %+v", request.Operation, request.SubResource, response)
		}
	}
}

func TestMalformedRequests(t *testing.T) {
	for want, request := range map[string]admission.Request{
		"request.object: it is missing":    write(nil, nil),
		"request.object: json":             write([]byte("[]"), nil),
		"request.oldObject: it is missing": write(deployment, []byte("null")),
	} {
		result := newNamespace(t).Handle(t.Context(), request).Result
		if result.Code != http.StatusBadRequest || !strings.HasPrefix(result.Message, want) {
			t.Errorf("got %d %q, want 400 %q", result.Code, result.Message, want)
		}
	}
}

func TestBadFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"--inherit-labels=team":                                  "needs both",
		"--inherit-kinds=Pod":                                    "needs both",
		"--inherit-labels=a/b/c --inherit-kinds=Pod":             `"a/b/c" cannot be inherited`,
		"--inherit-labels=team --inherit-kinds=apps/Deployment":  "as Kind.group",
		"--inherit-labels=team --inherit-kinds=deployments.apps": "as Kind.group",
		"--inherit-annotations=team --inherit-kinds=Pod,Secret":  "Secrets cannot inherit",
	} {
		var options MutationOptions
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		options.BindFlags(set)
		if err := set.Parse(strings.Fields(flags)); err != nil {
			t.Fatal(err)
		}
		if _, err := NewNamespaceMutator(options, &rest.Config{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}

// FuzzHandlers checks that any objects get a patch that applies, after which there is nothing left to do.
func FuzzHandlers(f *testing.F) {
	const set = `{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":%s,"spec":{"paused":true,"template":{"spec":{"containers":[{"name":"a"}]}}}}`
	f.Add(upgraded, deployment)
	f.Add([]byte(binding), []byte(nil))
	f.Add([]byte(`{"apiVersion":"apiregistration.k8s.io/v1","kind":"APIService","spec":{"service":{"namespace":null}}}`), []byte(nil))
	for _, metadata := range []string{
		`null`, `[]`, `{"annotations":null}`, `{"annotations":[]}`, `{"annotations":{"kubernetes.io/change-cause":1}}`,
		`{"annotations":{"kubernetes.io/change-cause":"J-1","crdguard.io/change-cause-pending":"true"}}`,
	} {
		f.Add(fmt.Appendf(nil, set, metadata), fmt.Appendf(nil, set, `{"annotations":{"kubernetes.io/change-cause":"[auto] a"}}`))
	}
	handlers := []admission.Handler{NewChangeCauseMutator(MutationOptions{}), newNamespace(f)}

	f.Fuzz(func(t *testing.T, object, old []byte) {
		// An API server sends no repeated keys, which each library reads in its own way.
		var decoded any
		if json.Unmarshal(object, &decoded) == nil {
			object, _ = json.Marshal(decoded)
		}
		for _, handler := range handlers {
			request := write(object, old)
			response := handler.Handle(t.Context(), request)
			if !response.Allowed && response.Result.Code != http.StatusBadRequest {
				t.Fatalf("denied: %+v", response.Result)
			}
			for _, warning := range response.Warnings {
				if len(warning) > 256 || strings.ContainsAny(warning, "\n\t") {
					t.Errorf("the API server would cut or drop the warning %q", warning)
				}
			}
			if again := handler.Handle(t.Context(), write(patched(t, request, response), old)); len(again.Patches) > 0 {
				t.Errorf("a second call patches again: %+v", again.Patches)
			}
		}
	})
}

func BenchmarkChangeCause(b *testing.B) {
	handler := NewChangeCauseMutator(MutationOptions{})
	b.Run("create", measure(handler, write(deployment, nil)))
	b.Run("new-image", measure(handler, write(upgraded, deployment)))
	for _, count := range []int{100, 10000} {
		grow := func(object []byte) []byte {
			return bytes.Replace(object, []byte(`"env":[`), []byte(`"env":[`+strings.Repeat(`{"name":"KEY","value":"value"},`, count)), 1)
		}
		b.Run(fmt.Sprintf("new-image-%d-variables", count), measure(handler, write(grow(upgraded), grow(deployment))))
	}
}

func BenchmarkNamespace(b *testing.B) {
	for _, count := range []int{1, 1000} {
		more := strings.Repeat(`{"kind": "ServiceAccount", "name": "b"},`, count-1)
		object := strings.Replace(binding, `"subjects": [`, `"subjects": [`+more, 1)
		b.Run(fmt.Sprintf("%d-subjects", count), measure(newNamespace(b), write([]byte(object), nil)))
	}
}

func measure(handler admission.Handler, request admission.Request) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if len(handler.Handle(b.Context(), request).Patches) == 0 {
				b.Fatal("nothing was mutated")
			}
		}
	}
}
