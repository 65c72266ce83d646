package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/test/fixture"
)

var provingChecks = []*pass.Check{rulesImpossible, onlyEmpty, enumUnusable}

func validations(sources ...string) string {
	var entries []string
	for _, source := range sources {
		entries = append(entries, fmt.Sprintf("{rule: %q}", source))
	}
	return "x-kubernetes-validations: [" + strings.Join(entries, ", ") + "]"
}

// union is an object with a required enum and some optional fields.
func union(sources ...string) string {
	return `{type: object, required: [mode], properties: {mode: {type: string, enum: [A, B, C]}, a: {type: string},
	  x-y: {type: integer, maximum: 9}}, ` + validations(sources...) + "}"
}

func TestRulesThatNoValueMeets(t *testing.T) {
	const found = "error[cel-rules-impossible] spec"
	field := func(schema string, sources ...string) string {
		return "f: {" + schema + ", " + validations(sources...) + "}"
	}
	fixture.Expect(t, provingChecks, []fixture.Row{
		{Fragment: union("self.mode == 'A'", "self.mode == 'B'"), Want: found},
		{Fragment: union("self.mode in ['a', 'b']"), Want: found},
		{Fragment: union("has(self.a)", "!has(self.a)"), Want: found},
		{Fragment: union("!has(self.mode)"), Want: found},
		{Fragment: union("has(self.x__dash__y) && self.x__dash__y > 9"), Want: found},
		{Fragment: union("false"), Want: found},
		{Fragment: field("type: integer", "self > 5 && self < 3"), Want: found + ".f"},
		{Fragment: field("type: string, maxLength: 3", "self.size() > 3"), Want: found + ".f"},
		{Fragment: field("type: array, minItems: 1, items: {type: integer, minimum: 1}", "self.all(x, x < 0)"), Want: found + ".f"},
		{Fragment: "{type: object, required: [f], properties: {" + field("type: integer", "self > 5") + "}, " + validations("self.f < 3") + "}", Want: found},
		{Fragment: "{type: object, required: [f], properties: {" + field("type: integer", "self != self") + "}, " + validations("self.f < 3") + "}", Want: found + ".f"},

		{Fragment: field("type: string", "false")},
		{Fragment: field("type: integer, minimum: 2, maximum: 1", "self > 0")},
		{Fragment: field("type: number", "self > 1.0 && self < 2.0")},
		{Fragment: field("type: string", "self == oldSelf", "self != oldSelf")},
		// No search finds a value here, and nothing proves that there is none.
		{Fragment: field("type: integer", "self * self == 15129")},
		{Fragment: "{type: object, properties: {a: {type: string, default: x}}, " + validations("!has(self.a)") + "}"},
	})
}

func TestAnImpossibleFieldIsConfinedIfObjectsCanDoWithoutIt(t *testing.T) {
	field := "f: {type: integer, " + validations("self > 5", "self < 3") + "}"
	for fragment, want := range map[string]bool{
		field: true,
		"{type: object, required: [f], properties: {" + field + "}}":                      false,
		"{type: object, properties: {" + field + "}, " + validations("has(self.f)") + "}": false,
	} {
		findings := pass.Run(fixture.Schema(t, fixture.Fragment(t, fragment)), provingChecks...)
		if len(findings) != 1 || findings[0].Confined != want || findings[0].Witness == nil {
			t.Errorf("%s: got %+v, want confined %t and a witness", fragment, findings, want)
		}
	}
}

func TestRulesThatAllowOnlyTheEmptyObject(t *testing.T) {
	const found = "warning[cel-only-empty] spec.f"
	const properties = "type: object, properties: {a: {type: string}, x-y: {type: string}}"
	object := func(sources ...string) string { return "f: {" + properties + ", " + validations(sources...) + "}" }
	fixture.Expect(t, provingChecks, []fixture.Row{
		{Fragment: object("!has(self.a) && !has(self.x__dash__y)"), Want: found},
		{Fragment: object("!(has(self.a) || has(self.x__dash__y))"), Want: found},
		{Fragment: object("has(self.a) == has(self.x__dash__y)", "!(has(self.a) && has(self.x__dash__y))"), Want: found},
		{Fragment: object("[has(self.a), has(self.x__dash__y)].filter(x, x).size() == 0"), Want: found},
		{Fragment: "{type: object, properties: {f: {" + properties + "}}, " + validations("!has(self.f) || !has(self.f.a) && !has(self.f.x__dash__y)") + "}", Want: found},
		{Fragment: "f: {type: object, additionalProperties: {type: string}, " + validations("size(self) == 0") + "}", Want: found},

		{Fragment: object("!has(self.a)")},
		{Fragment: object("!has(self.a) || !has(self.x__dash__y)")},
		{Fragment: "{type: object, properties: {f: {" + properties + "}, g: {type: string}}, " + validations("!has(self.f)") + "}"},
		{Fragment: "f: {" + properties + ", x-kubernetes-preserve-unknown-fields: true, " + validations("!has(self.a) && !has(self.x__dash__y)") + "}"},
	})
}

func TestEnumValuesThatRulesLeaveUnusable(t *testing.T) {
	const found = "warning[cel-enum-unusable] spec.mode"
	inList := func(source string) string {
		return "f: {type: array, items: " + union() + ", " + validations(source) + "}"
	}
	fixture.Expect(t, provingChecks, []fixture.Row{
		{Fragment: union("self.mode == 'A' && has(self.a)"), Want: found},
		{Fragment: union("self.mode != 'B' || has(self.a)", "self.mode == 'A' || !has(self.a)"), Want: found},
		{Fragment: union("self.mode != 'C' || has(self.x__dash__y) && self.x__dash__y > 9"), Want: found},
		{Fragment: union("self.mode in ['A', 'B', 'c']"), Want: found},
		{Fragment: inList("self.all(i, i.mode == 'A' && has(i.a))"), Want: "warning[cel-enum-unusable] spec.f.*.mode"},
		{
			Fragment: "{type: object, required: [mode], properties: {mode: {type: integer, enum: [1, 2]}, a: {type: string}}, " + validations("self.mode == 1 && has(self.a)") + "}",
			Want:     found,
		},

		{Fragment: union("has(self.a) == (self.mode == 'A')")},
		// A shared type is narrowed on purpose.
		{Fragment: union("self.mode != 'C'")},
		{Fragment: union("self.mode in ['A', 'B']")},
		{Fragment: union("self.mode != 'C' && !has(self.a)")},
		{Fragment: union("has(self.a) == (self.mode == 'A')", "!has(self.a)")},
		{Fragment: inList("self.all(i, i.mode != 'A')")},
		{Fragment: union("self.mode == oldSelf.mode && self.mode == 'A' && has(self.a)")},
	})
}
