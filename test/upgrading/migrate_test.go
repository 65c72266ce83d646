package upgrading

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/conversion"
)

// force installs a CRD as in a cluster that had no guard at the time.
func (s *site) force(manifest object) {
	s.Helper()
	options := metav1.ApplyOptions{FieldManager: "installer", DryRun: []string{metav1.DryRunAll}}
	if _, err := s.crds().Apply(s.Context(), s.crdName(), &unstructured.Unstructured{Object: manifest}, options); err != nil {
		at(manifest, "metadata")["annotations"] = object{engine.AcceptAnnotation: printed{s, err.Error()}.token()}
	}
	s.install(manifest)
}

// storeInV1 leaves objects stored in v1 under a CRD whose storage has moved.
func (s *site) storeInV1(count int, moved object) map[string]object {
	s.Helper()
	s.install(s.plain("v1", "v1"))
	s.populate(count)
	before := s.values("v1")
	s.force(moved)
	s.list("v2")
	return before
}

func migrateRewritesAndTrims(s *site) {
	s.install(s.plain("v1", "v1", "v2", "v3"))
	s.populate(3)
	// One manager has an entry for each version, and the rewrite stores a default that two of those lack.
	for _, version := range []string{"v1", "v2", "v3"} {
		patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "seen"}}}`, version)
		_, err := s.widgets(version).Patch(s.Context(), "w1", types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "labeller"})
		s.must(err)
	}
	before, moved := s.values("v1"), s.plain("v2", "v1", "v2", "v3")
	specOf(moved, 1)["tier"] = object{"type": "string", "default": "basic"}
	s.force(moved)

	wantNoWrite := s.unchanged(s.crdName())
	s.crdguard(0, "migrate", "--dry-run", s.crdName()).says("would rewrite 3 of 3 stored objects in v2")
	s.crdguard(2, "migrate", s.crdName(), "absent."+s.group).says("not found")
	s.crdguard(2, "migrate", "-n", "default", s.crdName()).says("every namespace")
	wantNoWrite()

	s.crdguard(0, "migrate", s.crdName()).says("rewrote 3 of 3", "took v1 out of status.storedVersions")
	s.wantVersions("v1 v2 v3 / v2")
	s.wantValues("v1", before)
	s.wantManagers("v2")
	s.must(s.applyWidget("gitops", "v2", "w0", object{"size": int64(7), "tier": "gold"}))
	if owned := fmt.Sprint(s.list("v2")[1].Object["metadata"]); !strings.Contains(owned, "f:v1:map[] f:v2:map[] f:v3:map[]") {
		s.Errorf("the labeller lost a field: %s", owned)
	}

	wantNoWrite = s.unchanged(s.crdName())
	s.crdguard(0, "migrate", s.crdName()).says("rewrote 0 of 3")
	wantNoWrite()

	// With v1 gone, the API server can read only what is stored in v2.
	s.install(withField(s.plain("v2", "v2"), "tier", object{"type": "string", "default": "basic"}))
	s.list("v2")
}

func migrateLeavesDamageAlone(s *site) {
	before := s.storeInV1(4, withoutNote(s.plain("v2", "v1", "v2"), 1))
	versions := s.resourceVersions()
	token := s.crdguard(1, "migrate", "--fail-on", "never", s.crdName()).says("spec.note", "default/w2", "rewrote 2 of 4", "left 2 alone").token()
	s.wantVersions("v1 v2 / v1 v2")
	s.wantValues("v1", before)
	for name, version := range s.resourceVersions() {
		if wasWritten, hasNote := version != versions[name], name == "w0" || name == "w2"; wasWritten == hasNote {
			s.Errorf("%s: written %t, has a note %t", name, wasWritten, hasNote)
		}
	}

	backup := filepath.Join(s.TempDir(), "backup")
	s.crdguard(2, "migrate", "--accept", token, s.crdName()).says("--backup")
	s.wantValues("v1", before)
	s.crdguard(0, "migrate", "--accept", token, "--backup", backup, s.crdName())
	s.wantVersions("v1 v2 / v2")
	s.wantBackup(backup, 4)
}

func migrateTriesTheWebhook(s *site) {
	before := s.storeInV1(4, s.converted("v2", "v1", "v2"))
	wantNoWrite := s.unchanged(s.crdName())
	s.webhook.Set(conversion.Lossy)
	s.crdguard(1, "migrate", s.crdName()).says("spec.note does not return", "rewrote 0 of 4")
	s.webhook.Set(conversion.Down)
	s.crdguard(1, "migrate", s.crdName()).says("stored-objects-unreadable")
	s.webhook.Set(conversion.Faithful)
	wantNoWrite()

	// A new spec clears the API server's cache of what the lossy webhook made of the objects.
	s.install(withField(s.converted("v2", "v1", "v2"), "extra", object{"type": "string"}))
	s.crdguard(0, "migrate", s.crdName())
	s.wantValues("v1", before)
}

func migrateSurvivesFaults(s *site) {
	const count = 30 // A list takes more than one page.
	before := s.storeInV1(count, s.plain("v2", "v1", "v2"))
	var writes, continued atomic.Int32
	s.intercept(func(response http.ResponseWriter, request *http.Request, next http.Handler) {
		token := request.URL.Query().Get("continue")
		if token != "" && continued.Add(1) == 2 {
			answerStatus(response, http.StatusGone, "Expired", "there is no token to go on from")
			return
		}
		if token != "" && continued.Load() == 1 {
			// This is the answer after a compaction. A line break makes the token another one for the same place.
			response.Header().Set("Content-Type", "application/json")
			response.WriteHeader(http.StatusGone)
			_ = json.NewEncoder(response).Encode(object{
				"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": http.StatusGone, "reason": "Expired", "metadata": object{"continue": token + "\n"},
			})
			return
		}
		if !isRealWrite(request) || isForCRD(request) {
			next.ServeHTTP(response, request)
			return
		}
		switch writes.Add(1) {
		case 1, 2, 3:
			answerStatus(response, http.StatusTooManyRequests, "TooManyRequests", "slow down")
		case 4:
			answerStatus(response, http.StatusConflict, "Conflict", "try again")
		case 5:
			answerStatus(response, http.StatusInternalServerError, "InternalError", "etcd has no leader")
		case 6:
			next.ServeHTTP(httptest.NewRecorder(), request)
			panic(http.ErrAbortHandler)
		default:
			next.ServeHTTP(response, request)
		}
	})
	s.crdguard(0, "migrate", s.crdName()).says("rewrote 30 of 30")
	if continued.Load() < 3 {
		s.Error("no page expired")
	}
	s.install(s.plain("v2", "v2"))
	s.wantValues("v2", before)
	s.wantManagers("v2")
}

func (s *site) tryWrite(name string) (*unstructured.Unstructured, error) {
	return s.widgets("v2").Patch(s.Context(), name, types.MergePatchType, []byte("{}"), asDryRun)
}

func migrateSurvivesRefusals(s *site) {
	before := s.storeInV1(4, s.plain("v2", "v1", "v2"))
	allow := s.deny(s.group, "widgets", `object.metadata.name == "w1"`, func() error {
		_, err := s.tryWrite("w1")
		return err
	})
	wantNoWrite := s.unchanged(s.crdName())
	s.crdguard(1, "apply", s.file(s.plain("v2", "v2"))).says("frozen for the quarter", "nothing was written")
	wantNoWrite()

	// An object whose namespace is gone cannot be written, and the answer is a 404.
	s.intercept(func(response http.ResponseWriter, request *http.Request, next http.Handler) {
		if isRealWrite(request) && strings.HasSuffix(request.URL.Path, "/w2") {
			answerStatus(response, http.StatusNotFound, "NotFound", "the namespace is not found")
			return
		}
		next.ServeHTTP(response, request)
	})
	s.crdguard(1, "migrate", s.crdName()).says("frozen for the quarter", "default/w1", "default/w2", "rewrote 2 of 4")
	s.wantVersions("v1 v2 / v1 v2")

	allow()
	s.intercept(nil)
	s.crdguard(0, "migrate", s.crdName())
	s.wantVersions("v1 v2 / v2")
	s.wantValues("v2", before)
}

func migrateAvoidsMutation(s *site) {
	before := s.storeInV1(3, s.plain("v2", "v1", "v2"))
	mutator := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(request.Body).Decode(&review)
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[{"op": "add", "path": "/spec/size", "value": 99}]`),
		}
		_ = json.NewEncoder(response).Encode(review)
	}))
	defer mutator.Close()
	authority, err := cert.EncodeCertificates(mutator.Certificate())
	s.must(err)
	s.kubectl("create", "-f", s.file(object{
		"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": object{"name": s.name},
		"webhooks": []any{object{
			"name": s.group, "admissionReviewVersions": []any{"v1"}, "sideEffects": "None", "clientConfig": object{"url": mutator.URL, "caBundle": authority},
			"rules": []any{object{"apiGroups": []any{s.group}, "apiVersions": []any{"*"}, "operations": []any{"UPDATE"}, "resources": []any{"widgets"}}},
		}},
	}))
	s.eventually("calling the mutating webhook", func() error {
		tried, err := s.tryWrite("w0")
		if err == nil && at(tried.Object, "spec")["size"] != int64(99) {
			return errors.New("the write is not changed")
		}
		return err
	})
	s.crdguard(1, "migrate", s.crdName()).says("an admission webhook would change spec.size")
	s.wantValues("v1", before)
	s.wantVersions("v1 v2 / v1 v2")
}

func migrateNoticesAMove(s *site) {
	s.storeInV1(2, s.plain("v2", "v1", "v2"))
	var once sync.Once
	s.intercept(func(response http.ResponseWriter, request *http.Request, next http.Handler) {
		if isRealWrite(request) {
			// Storage moves away and back, which leaves the same spec and the same storedVersions.
			once.Do(func() {
				for _, storage := range []string{"v1", "v2"} {
					manifest := &unstructured.Unstructured{Object: s.plain(storage, "v1", "v2")}
					if _, err := s.crds().Apply(s.Context(), s.crdName(), manifest, metav1.ApplyOptions{FieldManager: "installer"}); err != nil {
						s.Error(err)
					}
				}
			})
		}
		next.ServeHTTP(response, request)
	})
	s.crdguard(1, "migrate", s.crdName()).says("someone else changed the CRD")
	s.wantVersions("v1 v2 / v1 v2")
}

func migrateRepairsManagers(s *site) {
	gadgets := ofKind(s.plain("v1", "v1"), "Gadget")
	s.install(s.plain("v2", "v1", "v2"), gadgets)
	s.populate(2)
	before := s.values("v1")
	s.force(s.plain("v2", "v2"))
	s.eventually("breaking server-side apply", func() error {
		if s.applyWidget("gitops", "v2", "w1", object{"size": int64(1)}) == nil {
			return errors.New("it still works")
		}
		return nil
	})

	// The other scenarios' CRDs are hidden from a run with no names.
	s.intercept(func(response http.ResponseWriter, request *http.Request, next http.Handler) {
		if isForCRD(request) && !strings.Contains(request.URL.Path, "s."+s.group) {
			answerStatus(response, http.StatusNotFound, "NotFound", "not found")
			return
		}
		next.ServeHTTP(response, request)
	})
	if output := s.crdguard(0, "migrate").says(s.crdName() + ": rewrote"); strings.Contains(output.text, "gadgets") {
		s.Error("a CRD that needs nothing is reported")
	}
	s.wantValues("v2", before)
	s.must(s.applyWidget("gitops", "v2", "w0", object{"size": int64(7)}))
	s.crdguard(0, "migrate").says("No CRD needs a migration")
}
