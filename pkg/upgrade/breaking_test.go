package upgrade_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

func breaks(t *testing.T, before, after string) []check.Finding {
	t.Helper()
	return check.Merge(upgrade.Breaks(t.Context(), decode(t, before), decode(t, after), false))
}

func summary(findings []check.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s[%s] %s", f.Severity, f.Check, f.Field)))
	}
	return strings.Join(all, ", ")
}

func TestEachKindOfBreakHasAWitnessWhereverItIs(t *testing.T) {
	places := map[string]string{
		"spec.f":     "f: %s",
		"spec.l.*":   "l: {type: array, maxItems: 4, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {type: object, required: [k], properties: {k: {type: string}, f: %s}}}",
		"spec.x-y.*": "x-y: {type: object, maxProperties: 4, additionalProperties: {type: object, properties: {f: %s}}}",
	}
	for name, change := range fixture.Breaks {
		for field, place := range places {
			findings := breaks(t, fmt.Sprintf(place, change.Before), fmt.Sprintf(place, change.After))
			if len(findings) == 0 {
				t.Errorf("%s at %s: no finding", name, field)
			}
			for _, f := range findings {
				if f.Check != "breaks-objects" || f.Witness == nil || !strings.HasPrefix(f.Field, field) {
					t.Errorf("%s at %s: got %s: %s", name, field, summary([]check.Finding{f}), f.Message)
				}
			}
		}
	}
}

func TestBreaksOfClientsAndOfGuarantees(t *testing.T) {
	const size = "properties: {size: {type: integer}}"
	deprecated := strings.Replace(version("v1beta1", "served", size), "{", "{deprecated: true, ", 1)
	const two = "properties: {a: {type: string}, b: {type: string}}"
	const status = "openAPIV3Schema: {type: object, properties: {status: {type: object, properties: {%s}}}}"
	for name, test := range map[string]struct{ before, after, want string }{
		"a served version goes": {
			versions(version("v1", "served storage", size), version("v1beta1", "served", size)), versions(version("v1", "served storage", size)),
			"error[breaks-clients] apiVersion",
		},
		"a deprecated version goes": {
			versions(version("v1", "served storage", size), deprecated), versions(version("v1", "served storage", size)), "warning[breaks-clients] apiVersion",
		},
		"an unserved version goes": {
			versions(version("v1", "served storage", size), version("v1beta1", "", size)), versions(version("v1", "served storage", size)), "",
		},
		"a subresource goes": {
			versions(version("v1", "served storage status", size)), versions(version("v1", "served storage", size)), "error[breaks-clients] status",
		},
		"a status field goes":    {fmt.Sprintf(status, "phase: {type: string}"), fmt.Sprintf(status, ""), "error[breaks-objects] status.phase"},
		"no longer required":     {"{type: object, required: [size], " + size + "}", "{type: object, " + size + "}", "warning[guarantee-lost] spec.size"},
		"no longer immutable":    {"a: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}", "a: {type: string}", "warning[guarantee-lost] spec.a"},
		"immutable by rewording": {"a: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}", "a: {type: string, x-kubernetes-validations: [{rule: oldSelf == self}]}", ""},
		"immutable only in part": {
			"{type: object, " + two + ", x-kubernetes-validations: [{rule: self == oldSelf}]}",
			"{type: object, " + two + ", x-kubernetes-validations: [{rule: '!has(oldSelf.a) || has(self.a) && self.a == oldSelf.a'}]}",
			"warning[guarantee-lost] spec",
		},
		"a new enum value": {"a: {type: string, enum: [x]}", "a: {type: string, enum: [x, z]}", "warning[guarantee-lost] spec.a"},
		"a new field":      {"a: {type: string}", "{a: {type: string}, b: {type: string, default: x}}", ""},
		"a looser bound":   {"a: {type: integer, maximum: 1}", "a: {type: integer, maximum: 2}", ""},
		"an implied rule":  {"a: {type: integer, minimum: 1}", "a: {type: integer, minimum: 1, x-kubernetes-validations: [{rule: self > 0}]}", ""},
	} {
		if got := summary(breaks(t, test.before, test.after)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
