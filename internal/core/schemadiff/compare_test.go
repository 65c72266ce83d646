package schemadiff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/test/fixture"
)

const harmful = schemadiff.Prunes | schemadiff.Invalidates

func compare(t *testing.T, before, after map[string]any) []schemadiff.Change {
	t.Helper()
	return schemadiff.Compare(t.Context(), fixture.Schema(t, before), fixture.Schema(t, after))
}

// summary has a line for each change: its description, after "!" if it may harm a valid object.
func summary(changes []schemadiff.Change) string {
	var lines []string
	for _, c := range changes {
		if c.Effects&harmful != 0 {
			c.Description = "!" + c.Description
		}
		lines = append(lines, c.Description)
	}
	return strings.Join(lines, "\n")
}

func isHarmless(changes []schemadiff.Change) bool {
	return !slices.ContainsFunc(changes, func(c schemadiff.Change) bool { return c.Effects&harmful != 0 })
}

func TestEveryChangeOfAFieldIsClassified(t *testing.T) {
	const (
		unlisted = ""
		anything = "x-kubernetes-preserve-unknown-fields: true"
		rules    = "x-kubernetes-validations: "
	)
	for _, test := range [][3]string{
		{"type: string", "type: string, description: d, title: t", unlisted},
		{"type: string", "type: integer", "!f changes its type from string to integer"},
		{"type: integer", "type: number", unlisted},
		{"type: string", "x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]", unlisted},
		{"type: string", anything, unlisted},
		{"type: string, nullable: true", "type: string", "!f can no longer be null"},
		{"type: string", "type: string, nullable: true", unlisted},
		{"type: string, enum: [a, b]", "type: string, enum: [c, b, a]", unlisted},
		{"type: string, enum: [a, b]", "type: string, enum: [a]", `!f no longer allows "b"`},
		{"type: string, enum: [a, bb]", "type: string, maxLength: 1", "!f gets maxLength: 1"},
		{"type: string, enum: [a, bb]", "type: string, maxLength: 2", "f gets maxLength: 2"},
		{"type: string", "type: string, enum: [a]", `!f is now limited to ["a"]`},
		{"type: string, maxLength: 9", "type: string, maxLength: 8", "!f lowers its maxLength from 9 to 8"},
		{"type: string, maxLength: 8", "type: string, maxLength: 9", unlisted},
		{"type: string, allOf: [{maxLength: 9}]", "type: string, maxLength: 9", "f gets maxLength: 9"},
		{"type: string, pattern: '^a'", "type: string, pattern: '^a', minLength: 1", "f gets minLength: 1"},
		{"type: string, pattern: '^[0-9]+$'", `type: string, pattern: '^(\d+|auto)$'`, unlisted},
		{"type: string, pattern: '^[0-9]+$'", "type: string, pattern: '^[1-9]+$'", "!f changes its pattern to ^[1-9]+$"},

		{"type: string", "type: string, format: uri", "!f must now have the format uri"},
		{"type: string", "type: string, format: url", "f must now have the format url"},
		{"type: string, format: uri", "type: string", unlisted},
		{"type: integer", anything + ", format: date-time", "!f must now have the format date-time"},
		{"type: boolean", anything + ", format: password", "!f must now have the format password"},
		{"type: integer", "x-kubernetes-int-or-string: true, format: date-time", "f must now have the format date-time"},
		{"type: integer, format: int32", "type: integer, format: int64", unlisted},
		{"type: integer, format: int64", "type: integer, format: int32", "!f must now have the format int32"},

		{"type: integer, minimum: 0, exclusiveMinimum: true", "type: integer, minimum: 1", unlisted},
		{"type: number, maximum: 1", "type: number, maximum: 1, exclusiveMaximum: true", "!f now excludes its maximum 1"},
		{"type: number, maximum: 1", "type: number, maximum: 1.5, exclusiveMaximum: true", "!f changes its maximum from 1 to 1.5"},
		{"type: number, minimum: 0", "type: number, minimum: -0.5, exclusiveMinimum: true", "!f changes its minimum from 0 to -0.5"},
		{"type: number, maximum: 1", "type: number, maximum: 1.5", unlisted},
		{"type: number, maximum: 9", "type: number, maximum: 1e19", "!f changes its maximum from 9 to 10000000000000000000"},
		{"type: integer, multipleOf: 4", "type: integer, multipleOf: 2", unlisted},
		{"type: integer, multipleOf: 4", "type: integer, multipleOf: 3", "!f changes its multipleOf from 4 to 3"},
		{"type: number, multipleOf: 1", "type: number, multipleOf: 0.5", "!f changes its multipleOf from 1 to 0.5"},
		{"type: number, multipleOf: 5", "type: number, multipleOf: 2.5", "!f changes its multipleOf from 5 to 2.5"},

		{"type: integer, default: 1", "type: integer", "f loses its default 1"},
		{"type: array, items: {type: string}", "type: array, items: {type: string}, minItems: 0, x-kubernetes-list-type: atomic", unlisted},
		{"type: array, items: {type: string}", "type: array, items: {type: string}, x-kubernetes-list-type: set", "!f changes its list type from atomic to set"},
		{"type: object", "type: object, x-kubernetes-map-type: atomic", "f changes its map type from granular to atomic, which changes how server-side apply merges it"},
		{"type: object, properties: {a: {type: string}}", "type: object, " + anything, "f.a is removed"},
		{"type: object, properties: {a: {type: integer, default: 1}}", "type: object, " + anything, "f.a is removed\nf.a loses its default 1"},
		{"type: object, properties: {a: {type: string}}", "type: object, additionalProperties: {type: string}", unlisted},
		{"type: object, additionalProperties: {type: string}", "type: object", "!f no longer keeps the values of keys that it does not declare"},
		{"type: object", "type: object, properties: {a: {type: string, maxLength: 1}}", unlisted},
		{"type: object", "type: object, properties: {a: {type: object, required: [b], properties: {b: {type: string, default: x}}}}", "f.a is added"},

		{"type: object, oneOf: [{required: [a]}, {required: [b]}]", "type: object, oneOf: [{required: [b]}, {required: [a]}]", unlisted},
		{"type: object, anyOf: [{required: [a]}]", "type: object, anyOf: [{required: [b]}, {required: [a]}]", unlisted},
		{
			"type: object, properties: {a: {type: string}}, oneOf: [{not: {anyOf: [{required: [a]}]}}, {required: [a]}]",
			"type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{not: {anyOf: [{required: [a]}, {required: [b]}]}}, {required: [a]}, {required: [b]}]",
			"f.b is added\nf changes its oneOf",
		},
		{"type: object", "type: object, not: {required: [a]}", "f gets a new not"},
		{"type: object, " + anything, "type: object, not: {required: [a]}, " + anything, "!f gets a new not"},
		{
			"type: object, properties: {a: {type: string}, b: {type: string}}, not: {required: [a, b]}",
			"type: object, properties: {a: {type: string}, b: {type: string, default: x}}, not: {required: [a, b]}", `!f.b gets the default "x"`,
		},
		{
			"type: object, properties: {a: {type: object, properties: {b: {type: string}}}}, not: {required: [a], properties: {a: {required: [b]}}}",
			"type: object, properties: {a: {type: object, properties: {b: {type: string, default: x}}}}, not: {required: [a], properties: {a: {required: [b]}}}",
			`!f.a.b gets the default "x"`,
		},

		{"type: integer, minimum: 1", "type: integer, " + rules + "[{rule: self > 0}]", "f gets the rule `self > 0`"},
		{"type: integer, minimum: 0", "type: integer, " + rules + "[{rule: self > 0}]", "!f gets the rule `self > 0`"},
		{"type: integer, " + rules + "[{rule: self > 0}]", "type: integer, " + rules + "[{rule: self > 1}]", "!f changes a rule to `self > 1`"},
		{"type: integer, " + rules + "[{rule: self > 0}]", "type: integer", "f loses the rule `self > 0`"},
		{"type: integer, " + rules + "[{rule: self > 0}]", "type: integer, " + rules + "[{rule: self > 0, message: m}]", unlisted},
		{
			"type: object, properties: {a: {type: string}, b: {type: string}}, " + rules + "[{rule: has(self.a)}]",
			"type: object, properties: {a: {type: string}, b: {type: string}}, " + rules + "[{rule: has(self.b)}]",
			"!f gets the rule `has(self.b)`\nf loses the rule `has(self.a)`",
		},
		{"type: string", "type: string, " + rules + "[{rule: self == oldSelf}]", "f gets the rule `self == oldSelf`"},
		{"type: string, format: byte", "type: string, format: byte, " + rules + "[{rule: self == oldSelf}]", "!f gets the rule `self == oldSelf`"},
		{
			"type: array, items: {type: string, format: duration}, " + rules + "[{rule: self.isSorted()}]",
			"type: array, items: {type: string}, " + rules + "[{rule: self.isSorted()}]", `!f.* changes its format from "duration" to ""`,
		},
		{
			"type: array, items: {type: integer}, " + rules + "[{rule: 'self.all(i, v, i < 10)'}]",
			"type: array, items: {type: integer}, " + rules + "[{rule: 'self.all(v, v < 10)'}]", "!f changes a rule to `self.all(v, v < 10)`",
		},
		{"type: integer, " + rules + "[{rule: string(self) != '1'}]", "type: number, " + rules + "[{rule: string(self) != '1'}]", "!f changes its type from integer to number"},
	} {
		got := summary(compare(t, fixture.Fragment(t, "f: {"+test[0]+"}"), fixture.Fragment(t, "f: {"+test[1]+"}")))
		if got = strings.ReplaceAll(got, "spec.f", "f"); got != test[2] {
			t.Errorf("from {%s} to {%s}:\ngot  %q\nwant %q", test[0], test[1], got, test[2])
		}
	}
}

func TestRulesThatFollowFromTheOldSchemaAreHarmless(t *testing.T) {
	const schema = `
type: object
required: [kind]
x-kubernetes-validations: [{rule: "%s"}]
properties:
  a: {type: string, maxLength: 9}
  b: {type: string, maxLength: 9}
  least: {type: integer}
  most: {type: integer, x-kubernetes-validations: [{rule: self < 5}]}
  kind: {type: string, enum: [A, B%s]}
  labels: {type: object, maxProperties: 9, additionalProperties: {type: string, maxLength: 9}}
  refs: {type: array, maxItems: 9, items: {type: object, required: [kind], properties: {kind: {type: string, maxLength: 9}%s}}}
  %s`
	for _, test := range []struct {
		before, after string
		harmless      bool
	}{
		{"self.refs.all(r, r.kind.size() < 3)", "( self.refs.all(ref,ref.kind.size()<3) )", true},
		{"true", "has(self.c) == (self.kind == 'C')", true},
		{"true", "has(self.kind) || has(self.c)", true},
		{"true", "self.kind in ['A', 'B']", true},
		{"true", "!has(self.refs) || self.refs.filter(r, has(r.c)).size() <= 1", true},
		{"has(self.a) != has(self.b)", "[has(self.a), has(self.b), has(self.c)].exists_one(x, x)", true},
		{"has(self.a) != has(self.b)", "(has(self.a) ? 1 : 0) + (has(self.b) ? 1 : 0) + (has(self.c) ? 1 : 0) == 1", true},
		{"self.refs.all(r, r.kind == 'X')", "self.refs.all(r, r.kind in ['X', 'Y'])", true},
		{"self.refs.exists(r, r.kind == 'X')", "self.refs.exists(r, r.kind in ['X', 'Y'])", true},
		{"self.labels.all(k, k.startsWith('a'))", "self.labels.all(k, k.startsWith('a') || k == 'b')", true},
		{"self.labels['k'] == 'v'", "'k' in self.labels", true},
		{"self.a.size() > 1 && self.b.size() > 1", "self.b.size() > 1", true},
		{"self.a.size() <= 3", "self.a.size() < 5", true},
		{"self.least < self.most", "self.most >= self.least", true},
		{"true", "!has(self.most) || self.most < 6", true},
		{"true", "self.?c.orValue('') == ''", true},
		{"true", "self.kind == oldSelf.kind", true},
		{"true", "self.?a == oldSelf.?a", true},
		{"true", "!has(oldSelf.least) || self.least >= oldSelf.least", true},
		{"true", "!self.disabled || has(self.a)", true},
		{"true", "!has(self.refs) || self.refs.all(r, r.port > 0)", true},
		{"self.refs.map(r, r.kind).size() < 3", "self.refs.map(r, r.kind).size() < 3", true},

		{"true", "has(self.a) || has(self.c)", false},
		{"true", "self.refs.all(r, !has(r.c))", false},
		{"true", "self.a == self.b", false},
		{"true", "self.a == oldSelf.a", false},
		{"true", "self.kind != oldSelf.kind", false},
		{"true", "self.disabled || has(self.a)", false},
		{"true", "!has(self.most) || self.most < 4", false},
		{"self.a == oldSelf.a && has(self.b)", "has(self.b)", false},
		{"self.refs.all(r, r.kind in ['X', 'Y'])", "self.refs.all(r, r.kind == 'X')", false},
		{"self.refs.all(r, r.kind in ['X', 'Y'])", "self.refs.all(r, r.kind == 'X') || self.refs.all(r, r.kind == 'Y')", false},
		{"self.refs.exists(r, r.kind == 'X')", "self.refs.exists_one(r, r.kind == 'X')", false},
		{"has(self.refs)", "self.refs.filter(r, r.kind == 'X').size() <= 1", false},
		{"self.a.size() > 1", "self.a.size() > 2", false},
		{"self.refs[0] != self.refs[1]", "self.refs[0] != self.refs[1]", false},
	} {
		changes := compare(t, fixture.Fragment(t, fmt.Sprintf(schema, test.before, "", ", port: {type: integer, minimum: 1}", "")),
			fixture.Fragment(t, fmt.Sprintf(schema, test.after, ", C", ", c: {type: string}, port: {type: integer, default: 80}",
				"c: {type: string}\n  disabled: {type: boolean, default: false}")))
		if isHarmless(changes) != test.harmless {
			t.Errorf("from `%s` to `%s`: want harmless = %t, got\n%s", test.before, test.after, test.harmless, summary(changes))
		}
	}
}

func TestATransitionRuleBreaksClientsOnlyIfItRefusesMoreUpdates(t *testing.T) {
	const field = `f: {type: string, x-kubernetes-validations: [{rule: "%s"}]}`
	for before, breaks := range map[string]bool{"true": true, "self == oldSelf": false} {
		changes := compare(t, fixture.Fragment(t, fmt.Sprintf(field, before)), fixture.Fragment(t, fmt.Sprintf(field, "oldSelf == '' || self == oldSelf")))
		if !isHarmless(changes) || changes[0].BreaksClients != breaks {
			t.Errorf("from `%s`: got %+v, want BreaksClients = %t", before, changes, breaks)
		}
	}
}

func TestAnImmutableRootRefusesALabel(t *testing.T) {
	changes := compare(t, fixture.Fragment(t, "openAPIV3Schema: {type: object}"),
		fixture.Fragment(t, "openAPIV3Schema: {type: object, x-kubernetes-validations: [{rule: self == oldSelf}]}"))
	if isHarmless(changes) {
		t.Errorf("got %s", summary(changes))
	}
}

func TestEachOfManyLoosenedRulesOnOneFieldIsProved(t *testing.T) {
	below := func(limit int) map[string]any {
		var fields, rules []string
		for i := range 200 {
			fields = append(fields, fmt.Sprintf("f%d: {type: integer}", i))
			rules = append(rules, fmt.Sprintf("{rule: '!has(self.f%d) || self.f%[1]d < %d'}", i, limit))
		}
		return fixture.Fragment(t, fmt.Sprintf("{type: object, properties: {%s}, x-kubernetes-validations: [%s]}", strings.Join(fields, ", "), strings.Join(rules, ", ")))
	}
	if changes := compare(t, below(10), below(20)); len(changes) != 200 || !isHarmless(changes) {
		t.Errorf("want 200 harmless changes, got\n%.500s", summary(changes))
	}
	if got := strings.Count(summary(compare(t, below(20), below(10))), "\n!"); got != 199 {
		t.Errorf("%d changes after the first may harm, want 199", got)
	}
}

func TestARuleThatIsTooHardToProveMayInvalidate(t *testing.T) {
	rule := func(count int) map[string]any {
		terms := make([]string, count)
		for i := range terms {
			terms[i] = fmt.Sprint("self != ", i)
		}
		return fixture.Fragment(t, "f: {type: integer, x-kubernetes-validations: [{rule: "+strings.Join(terms, " && ")+"}]}")
	}
	if !isHarmless(compare(t, rule(20), rule(19))) || isHarmless(compare(t, rule(1000), rule(999))) {
		t.Error("want a proof for the short rule only")
	}
}

func TestACRDAgainstItselfGivesNothing(t *testing.T) {
	for _, manifest := range append(fixture.Corpus(t, "crds"), fixture.Corpus(t, "upgrades")...) {
		old := fixture.Schema(t, manifest)
		// A description makes the comparison look at every field.
		for _, v := range old.Versions {
			root, _ := v.NodeAt(v.Root()).Get(manifest)
			root.(map[string]any)["description"] = "changed"
		}
		if changes := schemadiff.Compare(t.Context(), old, fixture.Schema(t, manifest)); len(changes) > 0 {
			t.Errorf("%s: %s", old.Name(), summary(changes))
		}
	}
}
