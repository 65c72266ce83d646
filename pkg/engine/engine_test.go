package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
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
	const schema = "{old: {type: integer, minimum: 2, maximum: %d}, %s: {type: integer, minimum: 2, maximum: 1}}"
	e := engine.New(engine.Options{})
	stored := fixture.Decode(t, fixture.Fragment(t, fmt.Sprintf(schema, 1, "a")))
	findings := e.Faults(fixture.Decode(t, fixture.Fragment(t, fmt.Sprintf(schema, 1, "b"))), stored)
	if len(findings) != 1 || findings[0].Field != "spec.b" {
		t.Errorf("got %+v, want only the fault at spec.b", findings)
	}
	if findings := e.Faults(fixture.Decode(t, fixture.Fragment(t, fmt.Sprintf(schema, 0, "a"))), stored); len(findings) != 1 {
		t.Errorf("got %+v, want the other fault at spec.old", findings)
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
		if offline, admitted := checksOf(e.Check(c)), checksOf(e.Faults(c, nil)); offline != want || admitted != want || len(e.Refusals(c, nil)) > 0 {
			t.Errorf("with %s: got %q offline and %q at admission, want %q", budgets, offline, admitted, want)
		}
	}
}
