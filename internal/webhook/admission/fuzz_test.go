package admission

import (
	"net/http"
	"strings"
	"testing"

	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/crdguard/crdguard/pkg/engine"
)

// survive checks what must hold for any request: no crash, no server error, and no warning that would be lost.
func survive(t *testing.T, body string) {
	t.Helper()
	guard := NewGuard(testOptions(engine.Enforce))
	explained, validated := ask(t.Context(), t, guard.Explainer(), body), ask(t.Context(), t, guard.Enforcer(), body)
	if !explained.Allowed && explained.UID != "" {
		t.Errorf("the mutating webhook denied a review: %s", explained.Result.Message)
	}
	for _, response := range []*admissionv1.AdmissionResponse{explained, validated} {
		if ssaerrors.IsImmutableError(&apierrors.StatusError{ErrStatus: *response.Result}) && response.UID != "" {
			t.Errorf("Flux would delete the CRD after %+v", response.Result)
		}
		if response.Result.Code >= http.StatusInternalServerError || !response.Allowed && response.Result.Message == "" {
			t.Errorf("no clear answer: %+v", response.Result)
		}
		for _, warning := range response.Warnings {
			if _, err := utilnet.NewWarningHeader(299, "", warning); err != nil {
				t.Errorf("the warning %q would be dropped: %v", warning, err)
			}
			if strings.Contains(warning, "crdguard crashed") || strings.Contains(warning, "["+engine.CheckCrashed.Name+"]") {
				t.Error(warning)
			}
		}
	}
}

func FuzzReview(f *testing.F) {
	for _, body := range []string{"", "{}", `{"request": null}`, creating(badDefault), updating(roomy, tighter), reviewOf("DELETE", "null", widgets(roomy))} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		survive(t, body)
		skimUID(strings.NewReader(body))
	})
}

// FuzzSchemas spends its mutations where the checks look.
func FuzzSchemas(f *testing.F) {
	f.Add(roomy, tighter)
	f.Add(refused, badDefault)
	f.Add(`{"type": "array", "items": {"type": "string", "enum": ["a"]}, "x-kubernetes-list-type": "set"}`,
		`{"type": "object", "properties": {"a": {"type": "string"}}, "x-kubernetes-validations": [{"rule": "self.a == oldSelf.a"}]}`)
	f.Fuzz(func(t *testing.T, from, to string) {
		survive(t, creating(to))
		survive(t, updating(from, to))
	})
}
