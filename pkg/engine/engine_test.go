package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

func checksOf(findings []check.Finding) string {
	var names []string
	for _, f := range findings {
		names = append(names, fmt.Sprintf("%s[%s]", f.Severity, f.Check))
	}
	return strings.Join(names, " ")
}

func withPolicy(t *testing.T, text string) *engine.Engine {
	t.Helper()
	policy, err := engine.ParsePolicy([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return engine.New(engine.Options{Policy: policy})
}

func TestAnUpdateIsNotBlamedForWhatTheStoredCRDHad(t *testing.T) {
	const schema = "{old: {type: integer, minimum: 2, maximum: 1}, %s: {type: integer, minimum: 2, maximum: 1}}"
	e := engine.New(engine.Options{})
	stored := fixture.Decode(t, fixture.Fragment(t, fmt.Sprintf(schema, "a")))
	findings := e.Diff(t.Context(), fixture.Decode(t, fixture.Fragment(t, fmt.Sprintf(schema, "b"))), stored, upgrade.Cluster{Objects: upgrade.Supplied(nil)})
	findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Check == "upgrade-breaking" })
	if len(findings) != 1 || findings[0].Field != "spec.b" {
		t.Errorf("got %+v, want only the fault at spec.b", findings)
	}
}

func TestAConfinedErrorDeniesOnlyAStrictCRD(t *testing.T) {
	const field = "properties: {rate: {type: integer, minimum: 2, maximum: 1}}"
	optional := fixture.Decode(t, fixture.Fragment(t, "{type: object, "+field+"}"))
	required := fixture.Decode(t, fixture.Fragment(t, "{type: object, required: [rate], "+field+"}"))
	for name, test := range map[string]struct {
		policy  string
		request engine.Request
		denied  bool
	}{
		"for its author":         {"", engine.Request{Phase: engine.Authoring, New: optional}, true},
		"in an audit":            {"", engine.Request{Phase: engine.Auditing, New: optional}, true},
		"for its installer":      {"", engine.Request{Phase: engine.Installing, New: optional}, false},
		"at admission":           {"", engine.Request{Phase: engine.Validating, New: optional}, false},
		"strict":                 {"strict: ['*.example.com']", engine.Request{Phase: engine.Validating, New: optional}, true},
		"strict for others":      {"strict: ['*.example.org']", engine.Request{Phase: engine.Validating, New: optional}, false},
		"its check is an error":  {"checks: {schema-bounds-impossible: error}", engine.Request{Phase: engine.Validating, New: optional}, true},
		"in a required field":    {"", engine.Request{Phase: engine.Validating, New: required}, true},
		"made required later on": {"", engine.Request{Phase: engine.Validating, Old: optional, New: required, Cluster: upgrade.Cluster{Objects: upgrade.Supplied(nil)}}, true},
	} {
		verdict := withPolicy(t, test.policy).Review(t.Context(), test.request)
		if verdict.Denied() != test.denied || !strings.Contains(checksOf(verdict.Findings), "schema-bounds-impossible") {
			t.Errorf("%s: got %s, want denied: %t", name, checksOf(verdict.Findings), test.denied)
		}
	}
}

func TestOneCauseInTwoVersionsIsOneFinding(t *testing.T) {
	const version = "{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, description: %[1]s, required: [absent]}}}"
	c := fixture.Decode(t, fixture.Fragment(t, "versions: ["+fmt.Sprintf(version, "v1beta1", false)+","+fmt.Sprintf(version, "v1", true)+"]"))
	if findings := engine.New(engine.Options{}).Check(c); len(findings) != 1 || findings[0].Version != "v1" {
		t.Errorf("got %+v, want one finding, in the storage version", findings)
	}
}

func TestACrashBecomesAWarningAndTheOtherChecksRun(t *testing.T) {
	victim, _ := engine.Lookup("schema-unknown-format")
	run := victim.Run
	victim.Run = func(*pass.Pass) { panic("on purpose") }
	t.Cleanup(func() { victim.Run = run })
	findings := engine.New(engine.Options{}).Check(fixture.Decode(t, fixture.Fragment(t, "a: {type: integer, minimum: 2, maximum: 1}")))
	if got, want := checksOf(findings), "error[schema-bounds-impossible] warning[check-crashed]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLoweredBudgets(t *testing.T) {
	// Each rule costs 502.
	const list = `{type: array, maxItems: 100, items: {type: integer}, x-kubernetes-validations: [{rule: "self.all(x, x > 0)"}]}`
	c := fixture.Decode(t, fixture.Fragment(t, "{a: "+list+", b: "+list+"}"))
	for budgets, want := range map[string]string{
		"{}":             "",
		"{rule: 628}":    "",
		"{rule: 627}":    "warning[cel-near-budget] warning[cel-near-budget]",
		"{rule: 502}":    "warning[cel-near-budget] warning[cel-near-budget]",
		"{rule: 501}":    "error[cel-over-budget] error[cel-over-budget]",
		"{schema: 1003}": "error[cel-over-budget]",
	} {
		e := withPolicy(t, "budgets: "+budgets)
		if offline, admitted := checksOf(e.Check(c)), checksOf(review(t, e, engine.Validating, nil, c)); offline != want || admitted != want || len(review(t, e, engine.Mutating, nil, c)) > 0 {
			t.Errorf("with %s: got %q offline and %q at admission, want %q", budgets, offline, admitted, want)
		}
	}
}

func review(t *testing.T, e *engine.Engine, phase engine.Phase, old, next *crd.CRD) []check.Finding {
	t.Helper()
	return e.Review(t.Context(), engine.Request{Phase: phase, Old: old, New: next}).Findings
}
