package validation_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/validation"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestContradictions(t *testing.T) {
	const noValue = "error[schema-bounds-impossible] spec.f"
	fixture.Expect(t, validation.Checks, []fixture.Row{
		{Fragment: "f: {type: integer, minimum: 1, maximum: 1}"},
		{Fragment: "f: {type: number, minimum: 1, maximum: 2, exclusiveMinimum: true, exclusiveMaximum: true}"},
		{Fragment: "f: {type: integer, minimum: 1, maximum: 2, exclusiveMinimum: true, exclusiveMaximum: true}", Want: noValue},
		{Fragment: "f: {type: integer, minimum: 11, maximum: 14, multipleOf: 5}", Want: noValue},
		{Fragment: "f: {type: string, minLength: 3, allOf: [{maxLength: 2}]}", Want: noValue},
		{Fragment: "f: {type: string, maxLength: 2, pattern: '^[a-z]{3,}$'}", Want: noValue},
		{Fragment: "f: {type: string, minLength: 4, pattern: '^[a-z]{1,3}$'}", Want: noValue},
		{Fragment: "f: {type: string, minLength: 1, maxLength: 3, pattern: '^[a-z]{3,}$'}"},
		{Fragment: "f: {type: array, items: {type: string}, minItems: 2, maxItems: 1}", Want: noValue},
		{Fragment: "f: {type: object, minProperties: 2, properties: {a: {type: string}}}", Want: noValue},
		{Fragment: "f: {type: string, nullable: true, enum: [a, null]}"},
		{Fragment: "f: {type: integer, enum: [1, 9], maximum: 5}", Want: "warning[schema-enum-impossible] spec.f"},
		{Fragment: "f: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647}"},
		{Fragment: "f: {type: integer, maximum: 9223372036854775807}", Want: "error[schema-bound-out-of-range] spec.f"},
		{Fragment: "f: {type: object, required: [a], additionalProperties: {type: string}}"},
		{Fragment: "f: {type: object, required: [a], x-kubernetes-preserve-unknown-fields: true}"},
		{Fragment: "openAPIV3Schema: {type: object, required: [apiVersion, kind, metadata]}"},
		{Fragment: "f: {type: object, allOf: [{required: [a]}]}", Want: "error[schema-required-impossible] spec.f.a"},
		{Fragment: "f: {type: object, properties: {a: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]}", Want: "warning[schema-alternatives-impossible] spec.f.b"},
		{Fragment: "f: {type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{properties: {a: {}}}, {properties: {b: {}}}]}", Want: "error[schema-alternatives-impossible] spec.f"},
		{Fragment: "f: {type: object, required: [a], properties: {a: {type: string}}, not: {required: [a]}}", Want: "error[schema-alternatives-impossible] spec.f"},
		{Fragment: "f: {type: object, properties: {a: {type: string}}, oneOf: [{not: {anyOf: [{required: [a]}]}}, {required: [a]}]}"},
		{Fragment: "f: {type: string, pattern: '/^[a-z]+$/'}", Want: noValue},
		{Fragment: "f: {type: string, pattern: 'a?^b'}"},
		{Fragment: "f: {type: object, x-kubernetes-embedded-resource: true, properties: {metadata: {type: object, required: [name, tier]}}}", Want: "error[schema-required-impossible] spec.f.metadata.tier"},
		{Fragment: "subresources: {status: {}}\nopenAPIV3Schema: {type: object, required: [status], x-kubernetes-preserve-unknown-fields: true}", Want: "error[schema-required-impossible] status"},
		{Fragment: "subresources: {status: {}}\nopenAPIV3Schema: {type: object, properties: {status: {type: object}}, x-kubernetes-validations: [{rule: has(self.status)}]}", Want: "error[schema-required-impossible] status"},
		{Fragment: "f: {type: string, format: url, pattern: '^https://'}", Want: "note[schema-unknown-format] spec.f"},
	})
}

func TestSeverityFollowsTheRelease(t *testing.T) {
	manifest := fixture.Fragment(t, "{a: {type: integer, format: int32, maximum: 4294967295}, b: {type: string, format: k8s-short-name}}")
	for release, want := range map[schema.Release]string{34: "warning spec.a, warning spec.b", 35: "warning spec.a", 36: "error spec.a"} {
		var got []string
		for _, f := range validation.Check(fixture.DecodeFor(t, manifest, release)) {
			got = append(got, fmt.Sprint(f.Severity, " ", f.Field))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("on %s: got %v, want %s", release, got, want)
		}
	}
}

func TestRefusalsAreSaidPlainlyAtTheirPlace(t *testing.T) {
	for fragment, want := range map[string]string{
		"a.b[0]: {description: d}":                                      "spec.a.b[0] @ a.b[0].type: the field has no type",
		"f: {type: int}":                                                `spec.f @ f.type: type cannot be "int"; supported values: "array", "boolean", "integer", "number", "object", "string"`,
		"f: {type: string, enum: [a], default: b}":                      `spec.f @ f.default: the default "b" is not among the enum's values`,
		"f: {type: object, default: {a: 1}}":                            `spec.f @ f.default: the schema does not declare a, which the default {"a":1} holds`,
		"f: {type: string, maxLenght: 1}":                               `spec.f @ f.maxLenght: unknown key "maxLenght"`,
		"f: {type: string, maxLength: long}":                            "spec.f @ f.maxLength: maxLength must be a whole number, not a string",
		"f: {type: object, required: [on]}":                             "spec.f @ f.required: required must be a string, not a boolean (YAML reads unquoted y, n, yes, no, on and off as one)",
		"f: {type: object, properties: {a: string}}":                    "spec.f.a @ f.properties.a: a field's schema must be a mapping, such as {type: string}",
		"f: {type: object, x-kubernetes-validations: [{rule: self.a}]}": "spec.f @ f.x-kubernetes-validations.0.rule: the rule `self.a` does not compile: at 1:5: undefined field 'a'",
		"f: {type: object, properties: {a: {$ref: '#/b'}}}":             "spec.f.a @ f.properties.a.$ref: $ref is not supported",
	} {
		c, findings := validation.Decode(fixture.Fragment(t, fragment), schema.NewestRelease)
		if c != nil {
			findings = append(findings, pass.Run(c, validation.Refused)...)
		}
		var got []string
		for _, f := range findings {
			got = append(got, fmt.Sprintf("%s @ %s: %s", f.Field, strings.TrimPrefix(f.At.String(), "spec.versions.0.schema.openAPIV3Schema.properties.spec.properties."), f.Message))
		}
		if strings.Join(got, "\n") != want {
			t.Errorf("%s\ngot  %s\nwant %s", fragment, strings.Join(got, "\n"), want)
		}
	}
}

func TestRefusalsOutsideAFieldsSchemaNameTheField(t *testing.T) {
	const root = "openAPIV3Schema: {type: object, properties: {spec: {type: object}}"
	fixture.Expect(t, []*pass.Check{validation.Refused}, []fixture.Row{
		{Fragment: "selectableFields: [{jsonPath: .spec.color}]\n" + root + "}", Want: "error[crd-refused] spec.color"},
		{Fragment: root + ", x-kubernetes-validations: [{rule: self.spec.color == 'red'}]}", Want: "error[crd-refused] spec.color"},
	})
}

func TestObjectsAreRatcheted(t *testing.T) {
	c := fixture.Schema(t, fixture.Fragment(t, `{a: {type: integer, maximum: 1}, b: {type: integer, x-kubernetes-validations: [{rule: self < 2}]},
 c: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}}`))
	old := fixture.Widget("w", fixture.Parse(t, "{a: 5, b: 5, c: 5}"))
	for spec, want := range map[string]string{"{a: 5, b: 5, c: 6}": "", "{a: 6, b: 6, c: 4}": "spec.a spec.b spec.c", "{a: 5, d: 1}": "spec.d"} {
		_, findings := validation.Object(c, fixture.Widget("w", fixture.Parse(t, spec)), old)
		var got []string
		for _, f := range findings {
			got = append(got, f.Field)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", spec, got, want)
		}
	}
}
