package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdguard/crdguard/internal/webhook/message"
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
		"bad":               {creating(badDefault), 403, "error[default-invalid]"},
		"bad as before":     {updating(badDefault, badDefault), 200, ""},
		"harmless":          {updating(roomy, tighter), 200, "warning["},
		"deleted":           {reviewOf("DELETE", "null", widgets(roomy)), 403, "error[crd-deleted]"},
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
		"":                                       "not an AdmissionReview",
		"kind: AdmissionReview":                  "not an AdmissionReview",
		"[0" + strings.Repeat(",0", 1<<20) + "]": "not an AdmissionReview",
		`{"request": {"uid": 1}}`:                "uid",
		`{"kind": "AdmissionReview"}`:            "operation",
		`{"request": {"object": ` + strings.Repeat("[", 1<<20): "depth",
	} {
		want(t, ask(t.Context(), t, NewGuard(testOptions(engine.Enforce)).Enforcer(), body), 400, text)
	}
	want(t, ask(t.Context(), t, NewGuard(testOptions(engine.Enforce)).Enforcer(), "{"+strings.Repeat(" ", maxBody)), 413, "too large")
}

// withFields returns the schema of an object whose fields all have one schema.
func withFields(schema string, names ...string) string {
	fields := make([]string, len(names))
	for i, name := range names {
		quoted, _ := json.Marshal(name)
		fields[i] = fmt.Sprintf("%s: %s", quoted, schema)
	}
	return `{"type": "object", "properties": {` + strings.Join(fields, ",") + `}}`
}

func numbered(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf("f%d", i))
	}
	return names
}

func TestADenialIsBounded(t *testing.T) {
	review := creating(withFields(badDefault, numbered(message.MaxErrors+5)...))
	want(t, ask(t.Context(), t, NewGuard(testOptions(engine.Enforce)).Enforcer(), review), 403, "found 5 more")
}

func TestThePrintedExemptionLiftsTheDenial(t *testing.T) {
	for name, fields := range map[string][]string{
		"plain":      {"queues"},
		"odd names":  {"it is immutable field", `a "b" \ #c: {d}`, "tab\tand\nline", "##[error]", "größe\u00a0\U0001F600", "a.b", "*"},
		"long name":  {strings.Repeat("long", 200)},
		"many names": numbered(message.MaxErrors + 5),
	} {
		t.Run(name, func(t *testing.T) {
			options, review := testOptions(engine.Enforce), creating(withFields(badDefault, fields...))
			denial := ask(t.Context(), t, NewGuard(options).Enforcer(), review).Result.Message
			printed := regexp.MustCompile(`(?m)^exemptions:\n(- .*\n)+`).FindString(denial)
			policy, err := engine.ParsePolicy([]byte(printed))
			if err != nil {
				t.Fatalf("%v in\n%s", err, denial)
			}
			options.Engine().Policy = policy
			want(t, ask(t.Context(), t, NewGuard(options).Enforcer(), review), 200, "")
			otherCRD := strings.ReplaceAll(review, "example.com", "example.org")
			want(t, ask(t.Context(), t, NewGuard(options).Enforcer(), otherCRD), 403, "default-invalid")
		})
	}
}

func TestNoAnswerMakesFluxDeleteTheCRD(t *testing.T) {
	const phrases = "this is immutable field"
	rule := fmt.Sprintf(`{"type": "integer", "x-kubernetes-validations": [{"rule": "self < 5 || '%[1]s' == ''", "message": %[1]q}]}`, phrases)
	for _, review := range []string{
		creating(withFields(badDefault, phrases)),
		creating(withFields(refused, phrases)),
		updating(roomy, rule),
		reviewOf(phrases, "null", "null"),
	} {
		var said []string
		for _, mode := range []engine.Mode{engine.Enforce, engine.Warn} {
			guard := NewGuard(testOptions(mode))
			for _, handler := range []http.Handler{guard.Explainer(), guard.Enforcer(), guard.UntrustedEnforcer()} {
				response := ask(t.Context(), t, handler, review)
				status := *response.Result
				status.Message = strings.Join(append(response.Warnings, status.Message), "\n")
				if ssaerrors.IsImmutableError(&apierrors.StatusError{ErrStatus: status}) {
					t.Errorf("Flux would delete the CRD after %+v", status)
				}
				said = append(said, status.Message)
			}
		}
		if !strings.Contains(strings.Join(said, ""), "this is-immutable-field") {
			t.Errorf("no answer quotes the phrases: %q", said)
		}
	}
}

func TestACRDThatWouldExhaustMemoryIsRefused(t *testing.T) {
	options := testOptions(engine.Enforce)
	options.MemoryLimit = 10 << 20
	guard := NewGuard(options)
	many := "[{}" + strings.Repeat(",{}", 10_000) + "]"
	for _, review := range []string{
		creating(`{"allOf": ` + many + `}`),
		creating(`{"type":"string","pattern":"` + strings.Repeat("a{1000}", 200) + `"}`),
		strings.Replace(creating(roomy), `"metadata": {`, `"metadata": {"ownerReferences": `+many+", ", 1),
	} {
		want(t, ask(t.Context(), t, guard.Explainer(), review), 200, "")
		want(t, ask(t.Context(), t, guard.Enforcer(), review), 413, "raise crdguard's memory limit")
	}
	described := `{"type": "string", "description": "` + strings.Repeat("word ", 60_000) + `"}`
	want(t, ask(t.Context(), t, guard.Enforcer(), creating(described)), 200, "")
}

func TestAnObjectThatWouldExhaustMemoryIsNotMutated(t *testing.T) {
	handler := NewGuard(testOptions(engine.Enforce)).Mutation("test", NewChangeCauseMutator(MutationOptions{}))
	dense := `{"a": [{}` + strings.Repeat(",{}", 200_000) + "]}"
	want(t, ask(t.Context(), t, handler, reviewOf("CREATE", dense, "null")), 200, "a mutation may use")
	if response := ask(t.Context(), t, handler, reviewOf("CREATE", string(deployment), "null")); len(response.Patch) == 0 {
		t.Errorf("an ordinary Deployment got no patch: %+v", response)
	}
}

func TestAPanicIsAWarning(t *testing.T) {
	options := testOptions(engine.Enforce)
	options.Neighbours = func(context.Context, *definition) []*definition { panic("in\nthe handler") }
	want(t, ask(t.Context(), t, NewGuard(options).Enforcer(), creating(roomy)), 200, "crashed")

	options = testOptions(engine.Enforce)
	options.Engine().Policy = nil
	guard := NewGuard(options)
	for range maxWorkers + 1 {
		want(t, ask(t.Context(), t, guard.Explainer(), creating(refused)), 200, "crashed")
	}
}
