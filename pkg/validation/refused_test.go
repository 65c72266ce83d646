package validation_test

import (
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/rules"
	"github.com/crdguard/crdguard/pkg/validation"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestRefusalsSayWhatToDo(t *testing.T) {
	withRule := func(rule string) string {
		return `{type: object, properties: {namespace: {type: string, maxLength: 9}}, x-kubernetes-validations: [{rule: "` + rule + `"}]}`
	}
	withService := func(service string) string {
		return "spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: " + service + "}}}}"
	}
	for name, row := range map[string]struct {
		release        schema.Release
		fragment, want string
	}{
		"a reserved word":             {31, withRule("self.namespace != ''"), "write __namespace__ for namespace"},
		"a function that is too new":  {32, withRule("[1].first().hasValue()"), "or require Kubernetes 1.33"},
		"an emulated release":         {schema.Release(34).CompatibleWith(32), withRule("isSemver('1')"), "minimum compatibility version to 1.33"},
		"the end of a long rule":      {37, withRule(strings.Repeat("has(self.namespace) && ", 20) + "self.nmespace == ''"), "self.nmespace == ''`"},
		"a Service with no name":      {37, withService("{namespace: a}"), "service.name is missing"},
		"a Service with no namespace": {37, withService("{name: a}"), "service.namespace is missing"},
		"a rule on metadata": {
			37, "openAPIV3Schema: {type: object, properties: {metadata: {type: object, x-kubernetes-validations: [{rule: 'true'}]}}}", "move the rule to the root",
		},
	} {
		t.Run(name, func(t *testing.T) {
			findings := pass.Run(fixture.SchemaFor(t, fixture.Fragment(t, row.fragment), row.release), validation.Refused, rules.LibraryTooNew)
			if len(findings) != 1 || !strings.Contains(findings[0].Message+" "+findings[0].Help, row.want) {
				t.Errorf("got %+v, want one finding with %q", findings, row.want)
			}
		})
	}
}

// The fast path may accept only what the API server's own validation does.
func TestFieldsThatOnlyLookPlain(t *testing.T) {
	const item = "{type: object, required: [a], properties: {a: {type: string}, b: {type: string}, c: {type: object, default: {}}}}"
	for _, field := range []string{
		"{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [b], items: " + item + "}",
		"{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [c], items: " + item + "}",
		"{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a, a], items: " + item + "}",
		"{type: array, x-kubernetes-list-type: map, items: " + item + "}",
		"{type: array, x-kubernetes-list-map-keys: [a], items: " + item + "}",
		"{type: array, x-kubernetes-list-type: set, items: " + item + "}",
		"{type: array, x-kubernetes-list-type: set, items: {type: string, nullable: true}}",
		"{type: array, x-kubernetes-list-type: '', items: {type: string}}",
		"{type: string, maxLength: 1, default: ab}",
		"{type: string, format: k8s-short-name, default: A_b}",
		"{type: integer, format: int32, maximum: 4294967295, default: 1}",
		"{type: integer, format: date, default: a}",
		"{x-kubernetes-int-or-string: true, anyOf: [{type: string}, {type: integer}]}",
		"{x-kubernetes-int-or-string: true, pattern: '('}",
	} {
		if findings := pass.Run(fixture.Schema(t, fixture.Fragment(t, "field: "+field)), validation.Refused); len(findings) == 0 {
			t.Errorf("%s is accepted", field)
		}
	}
}
