package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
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

// storeFunc serves one harmless Widget, and then whatever its function returns.
type storeFunc func(context.Context) error

func (after storeFunc) Pages(ctx context.Context, _ *crd.CRD, _ string, _ int) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		object := map[string]any{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "a"}, "spec": int64(1)}
		if !yield(upgrade.Page{Items: []map[string]any{object}, Remaining: -1}, nil) {
			return
		}
		if err := after(ctx); err != nil {
			yield(upgrade.Page{Remaining: -1}, err)
		}
	}
}

func testOptions(mode engine.Mode) Options {
	rules := engine.DefaultPolicy()
	rules.Mode = mode
	judge := engine.New(engine.Options{Policy: rules, MinSeverity: check.Warning})
	return Options{
		Engine: func() *engine.Engine { return judge },
		Conflicts: func(context.Context, *engine.Engine, *apiextensionsv1.CustomResourceDefinition) []check.Finding {
			return nil
		},
		Cluster: upgrade.Cluster{Objects: storeFunc(func(context.Context) error { return nil })},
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
