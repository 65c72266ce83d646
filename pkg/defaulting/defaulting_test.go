package defaulting

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/test/fixture"
)

func inMap(schema string) string {
	return "m: {type: object, maxProperties: 9, additionalProperties: {type: object, properties: {f: " + schema + "}}}"
}

func embedded(metadata string) string {
	return "r: {type: object, x-kubernetes-embedded-resource: true, properties: {metadata: {type: object, " + metadata + "}}}"
}

func TestDefaultsWhereTheServerDoesNotLook(t *testing.T) {
	const invalid = "error[default-invalid] spec.m.*.f"
	fixture.Expect(t, []*pass.Check{Invalid, Pruned, metadataDefaultDropped}, []fixture.Row{
		{Fragment: inMap("{type: string, default: 1}"), Want: invalid},
		{Fragment: inMap("{type: string, format: date, default: today}"), Want: invalid},
		{Fragment: inMap("{type: integer, default: 1, x-kubernetes-validations: [{rule: self > 1}]}"), Want: invalid},
		{Fragment: inMap("{type: object, default: {}, properties: {a: {type: integer, maximum: 1, default: 2}}}"), Want: invalid + ".a"},
		{Fragment: inMap("{type: object, default: {}, required: [a], properties: {a: {type: integer, default: 2}}}")},
		{Fragment: inMap("{type: array, default: [{a: {}}], items: {type: object}}"), Want: "error[default-pruned] spec.m.*.f"},
		{Fragment: inMap("{type: object, default: {a: 1}, x-kubernetes-preserve-unknown-fields: true}")},
		{Fragment: "m: {type: object, additionalProperties: {type: integer, minimum: 1, default: 0}}", Want: "error[default-invalid] spec.m.*"},
		{Fragment: "s: {type: array, x-kubernetes-list-type: set, items: {type: string}, default: [a, a]}", Want: "error[default-invalid] spec.s"},
		{Fragment: embedded("default: {labels: {}, creationTimestamp: null, name: ''}")},
		{Fragment: embedded("default: {ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: b, extra: c}]}"), Want: "error[metadata-default-dropped] spec.r.metadata"},
	})
}

func TestDefaultsAgainstTheirParents(t *testing.T) {
	object := func(constraint, a, b string) string {
		return "{type: object, " + constraint + ", properties: {a: {" + a + "}, b: {" + b + "}}}"
	}
	rule := func(source string) string { return `x-kubernetes-validations: [{rule: "` + source + `"}]` }
	const text, filled = "type: string", "type: string, default: x"
	const atA = "[default-conflict] spec.a"
	fixture.Expect(t, []*pass.Check{conflict}, []fixture.Row{
		{Fragment: object("not: {required: [a, b]}", filled, text), Want: "warning" + atA},
		{Fragment: object(rule("has(self.a) != has(self.b)"), filled, text), Want: "warning" + atA},
		{Fragment: object(rule("[has(self.a), has(self.b)].exists_one(x, x)"), filled, text), Want: "warning" + atA},
		{Fragment: object(rule("self.a <= self.b"), "type: integer, default: 2", "type: integer, default: 1"), Want: "warning" + atA},
		{Fragment: object("oneOf: [{required: [a]}, {required: [b]}]", filled, filled), Want: "error" + atA},
		{Fragment: object(rule("!has(self.a) || !has(self.b)"), filled, filled), Want: "error" + atA},
		{Fragment: object("maxProperties: 1", filled, filled), Want: "error" + atA},
		{Fragment: object("required: [b], oneOf: [{required: [a]}, {required: [b]}]", filled, text), Want: "error" + atA},
		{Fragment: object("required: [b], "+rule("has(self.a) != has(self.b)"), filled, text), Want: "error" + atA},
		{Fragment: object("required: [b], maxProperties: 1", filled, text), Want: "error" + atA},
		{Fragment: object("required: [b], "+rule("has(self.a) == (self.b == 'A')"), filled, text+", enum: [A, B]"), Want: "warning" + atA},
		{Fragment: object(rule("self.a || self.b"), "type: boolean, default: false", "type: boolean, default: false"), Want: "note" + atA},
		{Fragment: object(rule("self.a != ''"), "type: string, default: ''", text), Want: "note" + atA},
		{Fragment: object("anyOf: [{required: [a]}, {required: [b]}]", filled, text)},
		{Fragment: object("maxProperties: 2", filled, text)},
		// A discriminator with a default: the user sets it to choose the other field.
		{Fragment: object(rule("has(self.a) && self.a == 'x' ? !has(self.b) : true"), filled+", enum: [x, z]", text)},
		{Fragment: object(rule("!has(self.b) || !has(self.a) || self.a < self.b"), "type: integer, default: 50", "type: integer")},
		{Fragment: object(rule("!has(self.a) || !has(self.b)"), filled+", nullable: true", text)},
	})
}

func TestDefaultsAgainstAnAllOfAbove(t *testing.T) {
	const size = "size: {type: integer, default: 5}"
	const holder = "{type: object, properties: {" + size + "}}"
	above := func(constraint, schema string) string {
		return "{type: object, allOf: [{properties: {" + constraint + "}}], properties: {" + schema + "}}"
	}
	fixture.Expect(t, []*pass.Check{Invalid, conflict}, []fixture.Row{
		{Fragment: above("size: {maximum: 3}", size), Want: "error[default-invalid] spec.size"},
		{Fragment: above("a: {properties: {size: {enum: [1]}}}", "a: "+holder), Want: "error[default-invalid] spec.a.size"},
		{Fragment: above("a: {items: {properties: {size: {maximum: 3}}}}", "a: {type: array, items: "+holder+"}"), Want: "error[default-invalid] spec.a.*.size"},
		{Fragment: above("a: {properties: {size: {maximum: 3}}}", "a: {type: object, default: {}, properties: {"+size+"}}"), Want: "error[default-invalid] spec.a.size"},
		{Fragment: above("a: {properties: {size: {maximum: 5}}}", "a: "+holder)},
		{Fragment: "{type: object, anyOf: [{properties: {a: {properties: {size: {maximum: 3}}}}}, {required: [a]}], properties: {a: " + holder + "}}"},
	})
}

func TestQuoteMarksInDefaults(t *testing.T) {
	const found = "warning[default-wrapped-in-quotes] spec.f"
	fixture.Expect(t, []*pass.Check{wrappedInQuotes}, []fixture.Row{
		{Fragment: `f: {type: string, default: "'3:1'"}`, Want: found},
		{Fragment: `f: {type: string, default: '"info"', description: 'The quota level. Defaults to "info".'}`, Want: found},
		{Fragment: `f: {type: string, default: "''"}`, Want: found},
		{Fragment: `f: {x-kubernetes-int-or-string: true, default: "'25%'"}`, Want: found},
		{Fragment: `f: {type: array, items: {type: string}, default: [a, "'b'"]}`, Want: found},
		{Fragment: `f: {type: object, additionalProperties: {type: string}, default: {a: "'b'"}}`, Want: found},
		{Fragment: `f: {type: string, default: '"'}`},
		{Fragment: `f: {type: string, default: "'a' == 'b'"}`},
		{Fragment: `f: {type: string, default: "'self'"}`},
		{Fragment: `f: {type: string, default: "'a'", enum: ["'a'", a]}`},
		{Fragment: `f: {type: string, default: '"a"', pattern: '^".*"$'}`},
		{Fragment: `f: {type: string, default: "'a'", x-kubernetes-validations: [{rule: "self.size() == 3"}]}`},
		{Fragment: `f: {type: string, default: "'main'", description: A CEL expression.}`},
		{Fragment: `quoteChars: {type: string, default: '""'}`},
	})
}

func TestALongDefaultIsShownWhereItIsWrong(t *testing.T) {
	const schema = "{type: object, default: {a: %s, %s}, properties: {a: {type: string}, size: {type: integer, maximum: 3}}}"
	for fault, want := range map[string]string{"size: 77": "77", "typo: 1": `"typo":1`} {
		c := fixture.Schema(t, fixture.Fragment(t, inMap(fmt.Sprintf(schema, strings.Repeat("x", 300), fault))))
		findings := pass.Run(c, Invalid, Pruned)
		if len(findings) != 1 || !strings.Contains(findings[0].Message, want) {
			t.Errorf("got %+v, want a message with %s", findings, want)
		}
	}
}

func TestALongRuleIsShownWhereADefaultBreaksIt(t *testing.T) {
	padding := strings.Repeat("self != 12345 && ", 10)
	c := fixture.Schema(t, fixture.Fragment(t, inMap("{type: integer, default: 7, x-kubernetes-validations: [{rule: "+padding+"self > 77 && "+padding+"true}]}")))
	if findings := pass.Run(c, Invalid); len(findings) != 1 || !strings.Contains(findings[0].Message, "self > 77") {
		t.Errorf("got %+v", findings)
	}
}

func TestMetadata(t *testing.T) {
	name := func(schema string) string {
		return "openAPIV3Schema: {type: object, properties: {metadata: {type: object, properties: {name: {type: string, " + schema + "}}}}}"
	}
	const noName, noField = "error[metadata-name-impossible] metadata.name", "error[metadata-field-impossible] spec.r.metadata."
	fixture.Expect(t, []*pass.Check{nameImpossible, metadataFieldImpossible}, []fixture.Row{
		{Fragment: name("pattern: '^[A-Z][a-z]*$'"), Want: noName},
		{Fragment: name("pattern: '^[a-z]+_[0-9]+$'"), Want: noName},
		{Fragment: name("minLength: 254"), Want: noName},
		{Fragment: name(`x-kubernetes-validations: [{rule: "self in ['A', 'B']"}]`), Want: noName},
		{Fragment: `openAPIV3Schema: {type: object, x-kubernetes-validations: [{rule: "self.metadata.name == 'Cluster'"}]}`, Want: noName},
		{Fragment: `openAPIV3Schema: {type: object, x-kubernetes-validations: [{rule: "self.metadata.name == 'cluster'"}]}`},
		{Fragment: name("pattern: '^team-[0-9]{4}$', minLength: 9")},
		{Fragment: name(`x-kubernetes-validations: [{rule: "self.size() < 9 && self.startsWith('Team')"}]`), Want: noName},
		{Fragment: name(`x-kubernetes-validations: [{rule: "self.startsWith('Team') || self.matches('^[a-z]+$')"}]`)},
		{Fragment: "openAPIV3Schema: {type: object, properties: {kind: {type: string, enum: [Gadget]}}}", Want: "error[metadata-name-impossible] kind"},
		{Fragment: embedded("additionalProperties: {type: string}")},
		{Fragment: name("enum: [Global, global]")},
		{Fragment: embedded("properties: {finalizers: {type: string}}"), Want: noField + "finalizers"},
		{Fragment: embedded("properties: {owner: {type: object, properties: {a: {type: string}}}}"), Want: noField + "owner"},
		{Fragment: embedded("properties: {creationTimestamp: {type: string, nullable: true}, generation: {type: integer}, labels: {type: object, properties: {a: {type: string}}}}")},
	})
}
