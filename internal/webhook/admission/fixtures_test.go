package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// Schemas of a Widget's spec.
const (
	roomy      = `{"type": "integer", "maximum": 100}`
	tighter    = `{"type": "integer", "maximum": 50}`
	tooTight   = `{"type": "integer", "maximum": 30}`
	refused    = `{"type": "integer", "default": "one"}`
	badDefault = `{"type": "object", "additionalProperties": {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1, "default": 0}}}}`
)

func widgets(spec string) string {
	return `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.example.com"},
	"spec": {"group": "example.com", "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [{"name": "v1",
	"served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": ` + spec + `}}}}]}}`
}

func reviewOf(operation, object, old string) string {
	return fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
		"request": {"uid": "the-uid", "operation": %q, "object": %s, "oldObject": %s}}`, operation, object, old)
}

func creating(spec string) string { return reviewOf("CREATE", widgets(spec), "null") }

func updating(from, to string) string { return reviewOf("UPDATE", widgets(to), widgets(from)) }

// asDryRun and asUser change a review.
func asDryRun(review string) string {
	return strings.Replace(review, `"uid"`, `"dryRun": true, "uid"`, 1)
}

func asUser(name, review string) string {
	return strings.Replace(review, `"uid"`, fmt.Sprintf(`"userInfo": {"username": %q}, "uid"`, name), 1)
}

// storeFunc serves the Widget "stored-one" with a spec of 40, and then whatever error its function returns.
type storeFunc func(context.Context) error

func (after storeFunc) Pages(ctx context.Context, _ *crd.CRD, _ string, _ int) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		object := map[string]any{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "stored-one"}, "spec": int64(40)}
		if !yield(upgrade.Page{Items: []map[string]any{object}, Remaining: -1}, nil) {
			return
		}
		if err := after(ctx); err != nil {
			yield(upgrade.Page{Remaining: -1}, err)
		}
	}
}

// testAPI lets everyone list but the user "installer", and cannot tell for the user "unknown".
type testAPI struct {
	mutex         sync.Mutex
	accessReviews []authorizationv1.SubjectAccessReviewSpec
	events        []*eventsv1.Event
}

func (api *testAPI) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	api.mutex.Lock()
	defer api.mutex.Unlock()
	switch object := object.(type) {
	case *authorizationv1.SubjectAccessReview:
		api.accessReviews = append(api.accessReviews, object.Spec)
		if object.Spec.User == "unknown" {
			return errors.New("the authorizer is down")
		}
		object.Status.Allowed = object.Spec.User != "installer"
	case *eventsv1.Event:
		api.events = append(api.events, object)
	}
	return nil
}

type definition = apiextensionsv1.CustomResourceDefinition

func testOptions(mode engine.Mode) Options {
	policy := engine.DefaultPolicy()
	policy.Mode = mode
	e := engine.New(engine.Options{Policy: policy, MinSeverity: check.Warning})
	return Options{
		Engine:     func() *engine.Engine { return e },
		Neighbours: func(context.Context, *definition) []*definition { return nil },
		Cluster:    upgrade.Cluster{Objects: storeFunc(func(context.Context) error { return nil })},
		API:        &testAPI{},
		Stopping:   func() bool { return false },
	}
}

// ask calls a handler as an API server with a timeout of ten seconds does.
func ask(ctx context.Context, tb testing.TB, handler http.Handler, body string) *admissionv1.AdmissionResponse {
	tb.Helper()
	request, recorder := httptest.NewRequestWithContext(ctx, http.MethodPost, "/?timeout=10s", strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	handler.ServeHTTP(recorder, request)
	answer := admissionv1.AdmissionReview{Response: &admissionv1.AdmissionResponse{}}
	if err := json.Unmarshal(recorder.Body.Bytes(), &answer); err != nil {
		tb.Errorf("the answer %q is no review: %v", recorder.Body, err)
	}
	return answer.Response
}
