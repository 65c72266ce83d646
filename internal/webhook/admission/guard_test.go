package admission

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// want fails unless the response has the status code, and the text in its message or, if it admits, in a warning.
func want(t *testing.T, response *admissionv1.AdmissionResponse, code int32, text string) {
	t.Helper()
	said := response.Result.Message
	if response.Allowed {
		said = strings.Join(response.Warnings, "\n")
	}
	if response.Allowed != (code == http.StatusOK) || response.Result.Code != code || !strings.Contains(said, text) || text == "" && said != "" {
		t.Errorf("got %d and %q, want %d and %q", response.Result.Code, said, code, text)
	}
}

func TestAnswers(t *testing.T) {
	terminating := strings.Replace(widgets(roomy), `"metadata": {`, `"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z", `, 1)
	for name, test := range map[string]struct {
		review string
		code   int32
		text   string
	}{
		"good":              {creating(roomy), 200, ""},
		"bad":               {creating(badDefault), 422, "error[default-invalid]"},
		"bad as before":     {updating(badDefault, badDefault), 200, ""},
		"harmless":          {updating(roomy, tighter), 200, "warning["},
		"deleted":           {reviewOf("DELETE", "null", widgets(roomy)), 422, "crdguard.io/accept="},
		"deleted again":     {reviewOf("DELETE", "null", terminating), 200, ""},
		"status":            {strings.Replace(creating(badDefault), `"uid"`, `"subResource": "status", "uid"`, 1), 200, ""},
		"no object":         {reviewOf("CREATE", "null", "null"), 400, "has no object"},
		"no old object":     {reviewOf("UPDATE", widgets(roomy), "null"), 400, "has no oldObject"},
		"another kind":      {reviewOf("CREATE", `{"apiVersion": "v1", "kind": "Pod"}`, "null"), 400, `kind "Pod"`},
		"another operation": {reviewOf("CONNECT", "null", "null"), 400, `"CONNECT"`},
		"unreadable spec":   {creating(`{"maximum": "high"}`), 400, "maximum"},
	} {
		t.Run(name, func(t *testing.T) {
			guard := NewGuard(testOptions(engine.Enforce))
			if response := ask(t.Context(), t, guard.Explainer(), test.review); !response.Allowed {
				t.Errorf("the mutating webhook denied: %s", response.Result.Message)
			}
			want(t, ask(t.Context(), t, guard.Enforcer(), test.review), test.code, test.text)
			want(t, ask(t.Context(), t, NewGuard(testOptions(engine.Warn)).Enforcer(), test.review), 200, test.text)
		})
	}
}

func TestBodiesThatAreNoReview(t *testing.T) {
	for body, text := range map[string]string{
		"":                            "not an AdmissionReview",
		"kind: AdmissionReview":       "not an AdmissionReview",
		`{"request": {"uid": 1}}`:     "/request/uid",
		`{"kind": "AdmissionReview"}`: "has no request",
		`{"request": {"object": ` + strings.Repeat("[", 1<<20): "depth",
		strings.Repeat(" ", maxBody+1):                         "at most 7 MiB",
	} {
		want(t, ask(t.Context(), t, NewGuard(testOptions(engine.Enforce)).Enforcer(), body), 400, text)
	}
}

func TestADenialIsBounded(t *testing.T) {
	var fields []string
	for i := range maxCauses + 5 {
		fields = append(fields, fmt.Sprintf(`"f%d": %s`, i, badDefault))
	}
	response := ask(t.Context(), t, NewGuard(testOptions(engine.Enforce)).Enforcer(), creating(`{"type": "object", "properties": {`+strings.Join(fields, ",")+`}}`))
	want(t, response, 422, "found 5 more")
	for _, cause := range response.Result.Details.Causes {
		if !strings.Contains(response.Result.Message, cause.Field+": "+cause.Message) {
			t.Errorf("the message lacks the cause %+v", cause)
		}
	}
}

func TestACRDThatWouldExhaustMemoryIsRefused(t *testing.T) {
	options := testOptions(engine.Enforce)
	options.MemoryLimit = 10 << 20
	guard := NewGuard(options)
	described := `{"type": "string", "description": "` + strings.Repeat("word ", 60_000) + `"}`
	dense := `{"allOf": [{}` + strings.Repeat(",{}", 10_000) + `]}`
	want(t, ask(t.Context(), t, guard.Explainer(), creating(dense)), 200, "")
	want(t, ask(t.Context(), t, guard.Enforcer(), creating(dense)), 413, "raise crdguard's memory limit")
	want(t, ask(t.Context(), t, guard.Enforcer(), creating(described)), 200, "warning[crd-too-large-to-apply]")
}

func TestWorkIsSharedOnlyForTheSameCRDAndPolicy(t *testing.T) {
	options := testOptions(engine.Enforce)
	judge := options.Engine()
	options.Engine = func() *engine.Engine { return judge }
	guard := NewGuard(options)

	want(t, ask(t.Context(), t, guard.Explainer(), creating(badDefault)), 200, "")
	filledIn := strings.Replace(creating(badDefault), `"metadata": {`, `"metadata": {"uid": "1", "generation": 1, `, 1)
	want(t, ask(t.Context(), t, guard.Enforcer(), filledIn), 422, "default-invalid")
	if searches := len(guard.recent.Keys()); searches != 1 {
		t.Errorf("one write made %d searches for faults", searches)
	}

	// A later mutating webhook may have mended it.
	want(t, ask(t.Context(), t, guard.Enforcer(), creating(roomy)), 200, "")

	lax, err := engine.ParsePolicy([]byte("checks: {default-invalid: note}"))
	if err != nil {
		t.Fatal(err)
	}
	judge = engine.New(engine.Options{Policy: lax})
	want(t, ask(t.Context(), t, guard.Enforcer(), creating(badDefault)), 200, "")
}

func TestAPanicIsAWarning(t *testing.T) {
	options := testOptions(engine.Enforce)
	options.Conflicts = func(context.Context, *engine.Engine, *apiextensionsv1.CustomResourceDefinition) []check.Finding {
		panic("in\nthe handler")
	}
	want(t, ask(t.Context(), t, NewGuard(options).Enforcer(), creating(roomy)), 200, "crashed")

	options = testOptions(engine.Enforce)
	options.Engine().Policy = nil
	guard := NewGuard(options)
	for range maxWorkers + 1 {
		want(t, ask(t.Context(), t, guard.Explainer(), creating(refused)), 200, "crashed")
	}
}
