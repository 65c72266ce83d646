package suite

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/conversion"
)

func writeFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func serveTLS(t *testing.T, handler http.Handler) WebhookConfig {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return WebhookConfig{URL: server.URL + "/convert", CAFile: writeFile(t, "ca.crt", authority)}
}

func behaving(behaviour conversion.Behaviour) http.Handler {
	webhook := &conversion.Webhook{}
	webhook.Set(behaviour)
	return webhook
}

// editing is a faithful webhook that then edits each object of v2, or fails if edit returns false.
func editing(edit func(*unstructured.Unstructured) bool) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		faithful := httptest.NewRecorder()
		behaving(conversion.Faithful).ServeHTTP(faithful, request)
		var review any
		_ = json.Unmarshal(faithful.Body.Bytes(), &review) // The webhook wrote it.
		converted, _ := fieldpath.Pointer{"response", "convertedObjects", "0"}.Get(review)
		object := &unstructured.Unstructured{Object: converted.(map[string]any)}
		if object.GetAPIVersion() == "example.com/v2" && !edit(object) {
			http.Error(response, "cannot convert", http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(response).Encode(review) // The test fails without an answer.
	})
}

func always(edit func(*unstructured.Unstructured)) http.Handler {
	return editing(func(object *unstructured.Unstructured) bool {
		edit(object)
		return true
	})
}

const widgetSuite = `
crdName: widgets.example.com
version: v1
tests:
  onCreate:
    - initial: "{metadata: {name: rare, labels: {a: b}}, spec: {size: 7, note: only in the suite}}"
`

// testWidgets returns the findings about a webhook, each as "severity check version field".
func testWidgets(t *testing.T, config WebhookConfig, definition map[string]any) (map[string]report.Finding, error) {
	t.Helper()
	files, err := manifest.Find([]string{writeFile(t, "crd.json", []byte(text.ShowWhole(definition))), writeFile(t, "suite.yaml", []byte(widgetSuite))}, nil)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := Load(t.Context(), engine.New(engine.Options{}), Input{Suites: files})
	if err != nil || len(plan.Cases()) != 1 {
		t.Fatalf("%+v: %v", plan, err)
	}
	webhook, err := NewWebhook(config)
	if err != nil {
		t.Fatal(err)
	}
	defer webhook.Close()
	out := report.NewCollector(report.Filter{MinSeverity: check.Note})
	_, err = CheckConversion(t.Context(), webhook, plan.CRDs, []*Result{Run(t.Context(), plan.Cases()[0], webhook)}, out)
	findings := map[string]report.Finding{}
	for _, f := range out.Report().Findings {
		findings[strings.TrimSpace(fmt.Sprint(f.Severity, " ", f.Check, " ", f.Version, " ", f.Field))] = f
	}
	return findings, err
}

func widgets() map[string]any {
	return (&conversion.Webhook{Namespace: "default", Name: "convert"}).Widgets("v1", "v1", "v2")
}

func TestConversionFaults(t *testing.T) {
	for name, row := range map[string]struct {
		webhook http.Handler
		// want maps each finding to the values of its witness, besides its kind and name.
		want map[string]string
	}{
		"faithful": {behaving(conversion.Faithful), nil},
		"its own annotation": {always(func(u *unstructured.Unstructured) {
			_ = unstructured.SetNestedField(u.Object, "x", "metadata", "annotations", "stash")
		}), nil},
		"lossy": {behaving(conversion.Lossy), map[string]string{
			"error conversion-loses-data v1 spec.note": "spec.note", "error conversion-loses-data v2 spec.note": "spec.note",
		}},
		"drops labels": {always(func(u *unstructured.Unstructured) { u.SetLabels(nil) }), map[string]string{
			"error conversion-changes-metadata v1 metadata.labels": "metadata.labels.a",
			"error conversion-changes-metadata v2 metadata.labels": "metadata.labels.example.com/label",
		}},
		"drops finalizers": {always(func(u *unstructured.Unstructured) { u.SetFinalizers(nil) }), map[string]string{
			"warning conversion-changes-metadata v1 metadata.finalizers": "metadata.finalizers",
			"warning conversion-changes-metadata v2 metadata.finalizers": "metadata.finalizers",
		}},
		"renames": {always(func(u *unstructured.Unstructured) { u.SetName("other") }), map[string]string{
			"error conversion-changes-metadata v1 metadata": "", "error conversion-changes-metadata v2 metadata": "",
		}},
		"fails on an object of the suite": {editing(func(u *unstructured.Unstructured) bool {
			note, _, _ := unstructured.NestedString(u.Object, "spec", "note")
			return note != "only in the suite"
		}), map[string]string{"error conversion-fails v1": "spec.note"}},
		"invalid result": {always(func(u *unstructured.Unstructured) {
			if u.GetName() == "rare" {
				_ = unstructured.SetNestedField(u.Object, "seven", "spec", "replicas")
			}
		}), map[string]string{
			"error conversion-result-invalid v2 spec.replicas": "", "error conversion-loses-data v1 spec.size": "spec.size",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			findings, err := testWidgets(t, serveTLS(t, row.webhook), widgets())
			if err != nil {
				t.Fatal(err)
			}
			var got map[string]string
			for key, f := range findings {
				if got == nil {
					got = map[string]string{}
				}
				extra := slices.DeleteFunc(leaves("", f.Witness), func(path string) bool {
					return slices.Contains([]string{"apiVersion", "kind", "metadata.name"}, path)
				})
				got[key] = strings.Join(extra, " ")
			}
			if diff := cmp.Diff(row.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func leaves(path string, value any) (paths []string) {
	fields, _ := value.(map[string]any)
	if len(fields) == 0 {
		return []string{path}
	}
	for key, below := range fields {
		paths = append(paths, leaves(fieldpath.Join(path, key), below)...)
	}
	return paths
}

func TestConversionOfACRDThatDoesNotNameItsWebhook(t *testing.T) {
	definition := widgets()
	unstructured.RemoveNestedField(definition, "spec", "conversion")
	// The storage version has no spec.replicas, which must still reach the webhook.
	findings, err := testWidgets(t, serveTLS(t, always(func(u *unstructured.Unstructured) {
		unstructured.RemoveNestedField(u.Object, "spec", "replicas")
	})), definition)
	if _, found := findings["error conversion-loses-data v2 spec.replicas"]; err != nil || !found {
		t.Errorf("got %v: %v", findings, err)
	}
}

func TestAWebhookThatCannotBeReachedIsAnError(t *testing.T) {
	var redirected atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { redirected.Store(true) }))
	defer elsewhere.Close()
	untrusted := serveTLS(t, behaving(conversion.Faithful))
	untrusted.CAFile = ""
	for want, config := range map[string]WebhookConfig{
		"status 503":  serveTLS(t, behaving(conversion.Down)),
		"status 307":  serveTLS(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect)),
		"certificate": untrusted,
	} {
		if _, err := testWidgets(t, config, widgets()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	if redirected.Load() {
		t.Error("the redirect was followed")
	}
}

func TestShrinkKeepsOnlyWhatIsNeeded(t *testing.T) {
	object := map[string]any{"a": "x", "list": []any{"x", map[string]any{"b": "x", "c": []any{"x", "needed", "x"}}, "x"}}
	before := text.ShowWhole(object)
	got := shrink(object, func(smaller map[string]any) bool { return strings.Contains(text.ShowWhole(smaller), "needed") })
	if want := `{"list":[{"c":["needed"]}]}`; text.ShowWhole(got) != want || text.ShowWhole(object) != before {
		t.Errorf("got %v from %v, want %s", got, object, want)
	}
}
