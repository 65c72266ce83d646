package engine_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestABadPolicyIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"mdoe: warn":                                           "line 1: unknown key mdoe",
		"mode: audit":                                          `unknown mode "audit"`,
		"mode: warn\nmode: enforce":                            "already defined",
		"mode: warn\n---\nmode: enforce":                       "one YAML document",
		"checks: {default-invalud: off}":                       `unknown check "default-invalud"`,
		"checks: {default-invalid: fatal}":                     `unknown severity "fatal"`,
		"checks: {default-invalid: }":                          "needs a severity",
		"budgets: {rule: 10000001}":                            "between 1 and the API server's 10000000",
		"budgets: {rules: 5}":                                  "unknown key rules",
		"exemptions: [{crd: a}]":                               "exemptions[0]: reason is required",
		"exemptions: [{reason: r}]":                            "at least one of",
		"exemptions: [{check: x, reason: r}]":                  `unknown check "x"`,
		"exemptions: [{crd: '[', reason: r}]":                  "not a valid pattern",
		"exemptions: [{crd: a, reason: r, expires: 30/06/27}]": "not a date",
	} {
		if _, err := engine.ParsePolicy([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestPolicyChangesSeveritiesAndExempts(t *testing.T) {
	c := fixture.Decode(t, fixture.Fragment(t, "outer: {type: object, properties: {rate: {type: integer, minimum: 2, maximum: 1}}}"))
	const found = "error[schema-bounds-impossible]"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("checks:\r\n  schema-bounds-impossible: off\r\n")
	for text, want := range map[string]string{
		"":                 found,
		"# nothing\n---\n": found,
		"checks: {schema-bounds-impossible: warning}": "warning[schema-bounds-impossible]",
		"checks: {schema-bounds-impossible: off}":     "",
		// Helm reads an unquoted off in a values file as false.
		"checks: {schema-bounds-impossible: false}": "",
		utf16: "",
		"exemptions: [{crd: '*.example.com', reason: r}]":                       "",
		"exemptions: [{crd: '*.example.org', reason: r}]":                       found,
		"exemptions: [{field: spec.outer, reason: r}]":                          "",
		"exemptions: [{field: spec.out, reason: r}]":                            found,
		"exemptions: [{field: spec, check: default-invalid, reason: r}]":        found,
		"exemptions: [{field: spec, reason: r, expires: 2999-01-01}]":           "",
		"exemptions: [{field: spec, reason: r, expires: 2020-01-01}]":           found,
		"exemptions: [{field: spec, reason: r, expires: 2999-01-01T00:00:00Z}]": "",
	} {
		if got := checksOf(withPolicy(t, text).Check(c)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
