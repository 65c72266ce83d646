package validation_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/pkg/validation"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestFaultyFieldsAreFoundInEveryShape(t *testing.T) {
	for field, want := range fixture.FaultyFields {
		for _, shape := range fixture.Shapes(field) {
			findings := validation.Check(fixture.Decode(t, fixture.Fragment(t, shape.Fragment)))
			if len(findings) != 1 {
				t.Errorf("%s: got %v, want %s", shape.Fragment, findings, want)
				continue
			}
			f := findings[0]
			if got := fmt.Sprintf("%s[%s]", f.Severity, f.Check); got != want || f.Field != shape.Field || f.Witness == nil {
				t.Errorf("%s: got %s at %s with the witness %v, want %s at %s", shape.Fragment, got, f.Field, f.Witness, want, shape.Field)
			}
		}
	}
}

func TestFaultsInTheJunctorsOfAFieldAbove(t *testing.T) {
	above := func(junctor, limits, own string) string {
		return fmt.Sprintf("{type: object, %s: [{properties: {f: {%s}}}], properties: {f: {%s}}}", junctor, limits, own)
	}
	fixture.Expect(t, validation.Checks, []fixture.Row{
		{Fragment: above("anyOf", `pattern: '^\\d+$'`, "type: string"), Want: "warning[pattern-double-escaped] spec.f"},
		{Fragment: above("allOf", "pattern: '^a|b$'", "type: string"), Want: "warning[pattern-alternation-escapes-anchors] spec.f"},
		{Fragment: above("allOf", "maxLength: 32", "type: string, pattern: '^[a-f0-9]{40}$'"), Want: "error[schema-bounds-impossible] spec.f"},
		{Fragment: above("allOf", "enum: [a]", "type: string, enum: [b]"), Want: "error[schema-enum-impossible] spec.f"},
		{Fragment: above("allOf", "required: [a]", "type: object"), Want: "error[schema-required-impossible] spec.f.a"},
		{Fragment: above("allOf", "enum: [a]", "type: string, enum: [a, b]")},
		{Fragment: "f: {type: string, anyOf: [{pattern: '/^a$/'}, {format: ipv4}]}", Want: "warning[schema-bounds-impossible] spec.f"},
	})
}

func TestLookAlikesAreLeftAlone(t *testing.T) {
	fixture.Expect(t, validation.Checks, []fixture.Row{
		{Fragment: `f: {type: string, not: {pattern: '^\s|\s$'}}`},
		{Fragment: `f: {type: string, pattern: '^a|b$', enum: [a, b]}`},
		{Fragment: `f: {type: string, pattern: '^arn:.*|.*\.com$'}`},
		{Fragment: `f: {type: string, pattern: '[a-z]*', x-kubernetes-validations: [{rule: "self.matches('^[a-z]*$')"}]}`},
		{Fragment: `f: {type: string, pattern: '^[\\/a-z\\.]+$'}`},
		{Fragment: `f: {type: string, pattern: '^[a-z,-.]+$'}`},
		{Fragment: `f: {type: string, maxLength: 40, anyOf: [{pattern: '^[a-f0-9]{40}$'}, {pattern: '^[0-9]$', maxLength: 1}]}`},
		{Fragment: `f: {type: array, format: cidr, items: {type: string, format: cidr}}`},
		{Fragment: `f: {type: array, format: int32, items: {type: integer}}`},
		{Fragment: `f: {type: string, format: int64}`},
		{Fragment: `items: {type: array, items: {type: string}}`},
		{Fragment: `conditions: {type: array, items: {type: object, properties: {type: {type: string}, status: {type: string}}}}`},
	})
}

func TestNamesAndVersions(t *testing.T) {
	names := func(more string) string { return "spec: {names: {kind: Widget, plural: widgets, " + more + "}}" }
	versions := func(each ...string) string {
		return "versions:\n- {schema: {openAPIV3Schema: {type: object}}, " + strings.Join(each, "}\n- {schema: {openAPIV3Schema: {type: object}}, ") + "}"
	}
	const stored, old = ", served: true, storage: true", ", served: true, deprecated: true"
	fixture.Expect(t, validation.Checks, []fixture.Row{
		{Fragment: names("categories: [all]")},
		{Fragment: names("categories: [secrets]"), Want: "warning[names-hides-built-in] "},
		{Fragment: "spec: {names: {kind: Quota, plural: widgets}}", Want: "warning[names-hides-built-in] "},
		{Fragment: "spec: {names: {kind: Limit, plural: limits}}", Want: "warning[names-hides-built-in] "},
		{Fragment: "spec: {names: {kind: Service, plural: services}}", Want: "note[names-hidden-by-built-in] "},
		{Fragment: names("shortNames: [wd, sc]"), Want: "note[names-hidden-by-built-in] "},
		{Fragment: versions("name: v1"+old, "name: v2beta1"+stored), Want: "warning[version-deprecated-preferred] apiVersion"},
		{Fragment: versions("name: v1, deprecated: true"+stored, "name: v2beta1, served: true"), Want: "warning[version-deprecated-preferred] apiVersion"},
		{Fragment: versions("name: v1, deprecated: true"+stored, "name: v1beta1, served: true"), Want: "note[version-deprecated-preferred] apiVersion"},
		{Fragment: versions("name: v1beta1"+old, "name: v1"+stored)},
		{Fragment: versions("name: v1, deprecated: true", "name: v2alpha1"+stored)},
		{Fragment: versions("name: v1, deprecated: true" + stored)},
		{Fragment: "openAPIV3Schema: {type: object, properties: {items: {type: integer}}}", Want: "warning[schema-root-items-field] items"},
	})
}

func TestMessagesShowTheFaultyPart(t *testing.T) {
	for fragment, want := range map[string]string{
		"f: {type: string, allOf: [{enum: [Red, Blue]}, {enum: [Gas, Wood]}]}":         `["Red","Blue"] and ["Gas","Wood"]`,
		"f: {type: object, required: ['']}":                                            `requires "", which`,
		"f: {type: string, pattern: '^" + strings.Repeat("(ab)?", 40) + "[a-z.-_]+$'}": `(ab)?[a-z.-_]+$, .-_ is a range`,
	} {
		findings := validation.Check(fixture.Decode(t, fixture.Fragment(t, fragment)))
		if len(findings) != 1 || !strings.Contains(findings[0].Message, want) {
			t.Errorf("%s: got %v, want a message with %s", fragment, findings, want)
		}
	}
}
