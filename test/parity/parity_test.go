package parity

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdguard/crdguard/internal/webhook/admission"
	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/fixture"
)

type manifest = map[string]any

// write is a create, an update or a deletion of a CRD. Any of its manifests may be nil.
type write struct {
	old, next, neighbour, object manifest
	// noObjects says that the stored objects are not known.
	noObjects bool
	release   crd.Release
}

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

func TestEveryCaseGetsTheSameVerdict(t *testing.T) {
	for _, c := range slices.Concat(fixture.Cases(t), fixture.Traps(t)) {
		for _, form := range []string{"crd", "fixed"} {
			w := write{
				old: c.Manifest(t, "old"), next: c.Manifest(t, form), neighbour: c.Manifest(t, "neighbour"),
				object: c.Manifest(t, "object"), noObjects: c.NoObjects, release: c.Release,
			}
			if w.next == nil {
				continue
			}
			if form == "crd" && c.Name == "upgrade-crd-deleted" {
				w.next = nil
			}
			t.Run(c.Name+"/"+form, func(t *testing.T) {
				t.Parallel()
				w.wantSameVerdict(t)
			})
		}
	}
}

func TestAnOldNameConflictThatGainsACategoryPasses(t *testing.T) {
	named := func(plural, more string) manifest {
		return fixture.Parse(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.example.com},
  spec: {group: example.com, scope: Cluster, names: {plural: %[1]s, kind: Widget, %[2]s},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, plural, more))
	}
	w := write{neighbour: named("widgets", ""), next: named("gadgets", "categories: [all]"), release: crd.NewestRelease}
	if !w.wantSameVerdict(t) {
		t.Error("the conflict was not denied on a create")
	}
	w.old = named("gadgets", "")
	if w.wantSameVerdict(t) {
		t.Error("the update was denied for a conflict that the CRD already had")
	}
}

// wantSameVerdict reports whether the write is denied.
func (w *write) wantSameVerdict(t *testing.T) bool {
	t.Helper()
	findings, failed := w.diff(t)
	// A write that has reached admission was not too large for its client.
	findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Check == "crd-too-large-to-apply" })
	explained, validated := w.admit(t)
	said := strings.Join(slices.Concat(explained.Warnings, validated.Warnings, []string{validated.Result.Message}), "\n")
	refused := strings.Contains(strings.Join(explained.Warnings, "\n"), "error[")
	if denied := refused || !validated.Allowed; denied != failed {
		t.Errorf("diff failed: %t, but admission denied: %t", failed, denied)
	}

	fromDiff := sets.New[string]()
	for i := range findings {
		f := &findings[i]
		label := fmt.Sprintf("%s[%s]", f.Severity, f.Check)
		fromDiff.Insert(label)
		if f.Severity == check.Error && !strings.Contains(said, message.Place(f)+": crdguard "+label) {
			t.Errorf("admission lacks %s at %s", label, message.Place(f))
		}
	}
	fromAdmission := sets.New(regexp.MustCompile(`(error|warning)\[[a-z-]+\]`).FindAllString(said, -1)...)
	// A summary line names only its first few findings.
	summedUp := regexp.MustCompile(` and \d+ more; `).MatchString(said)
	if !fromDiff.IsSuperset(fromAdmission) || !summedUp && !fromDiff.Equal(fromAdmission) {
		t.Errorf("diff found %v, and admission %v", sets.List(fromDiff), sets.List(fromAdmission))
	}
	if t.Failed() {
		t.Log(said)
	}
	return failed
}

func (w *write) diff(t *testing.T) (findings []check.Finding, failed bool) {
	t.Helper()
	folder := func(manifests ...manifest) string {
		path := t.TempDir()
		for i, m := range manifests {
			if m != nil {
				must(t, os.WriteFile(filepath.Join(path, fmt.Sprintf("%d.json", i)), toJSON(t, m), 0o600))
			}
		}
		return path
	}
	args := []string{"diff", folder(w.neighbour, w.old), folder(w.neighbour, w.next), "--allow-empty", "-o", "json", "--kubernetes-version", w.release.String()}
	if w.old != nil && !w.noObjects {
		args = append(args, "--objects", folder(w.object))
	}
	program, err := controlplane.Program("crdguard")
	must(t, err)
	command := exec.CommandContext(t.Context(), program, args...)
	output, err := controlplane.Run(command)
	status := command.ProcessState.ExitCode()
	if status != 0 && status != 1 {
		t.Fatal(err)
	}
	var report struct{ Findings []check.Finding }
	must(t, json.Unmarshal([]byte(output.Stdout), &report))
	return report.Findings, status == 1
}

// admit calls the two handlers as the API server does.
func (w *write) admit(t *testing.T) (explained, validated *admissionv1.AdmissionResponse) {
	t.Helper()
	e := engine.New(engine.Options{Release: w.release, MinSeverity: check.Warning})
	var neighbours []*apiextensionsv1.CustomResourceDefinition
	if w.neighbour != nil {
		neighbours = append(neighbours, fixture.Decode(t, w.neighbour).Definition())
	}
	options := admission.Options{
		Engine: func() *engine.Engine { return e },
		Neighbours: func(context.Context, *apiextensionsv1.CustomResourceDefinition) []*apiextensionsv1.CustomResourceDefinition {
			return neighbours
		},
		Cluster:  upgrade.Cluster{Objects: upgrade.Supplied([]manifest{w.object})},
		API:      administrator{},
		Stopping: func() bool { return false },
	}
	guard := admission.NewGuard(options)
	enforcer := guard.Enforcer()
	if w.noObjects {
		enforcer = guard.UntrustedEnforcer()
	}
	return w.send(t, guard.Explainer()), w.send(t, enforcer)
}

func (w *write) send(t *testing.T, handler http.Handler) *admissionv1.AdmissionResponse {
	t.Helper()
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Operation: admissionv1.Update,
			Object: runtime.RawExtension{Raw: toJSON(t, w.next)}, OldObject: runtime.RawExtension{Raw: toJSON(t, w.old)},
		},
	}
	switch {
	case w.old == nil:
		review.Request.Operation = admissionv1.Create
	case w.next == nil:
		review.Request.Operation = admissionv1.Delete
	}
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/?timeout=30s", bytes.NewReader(toJSON(t, review)))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	must(t, json.Unmarshal(recorder.Body.Bytes(), &review))
	return review.Response
}

// administrator is an API on which the user may do anything.
type administrator struct{}

func (administrator) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	if review, ok := object.(*authorizationv1.SubjectAccessReview); ok {
		review.Status.Allowed = true
	}
	return nil
}

func toJSON(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return text
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
