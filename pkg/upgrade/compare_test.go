package upgrade_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

// sentences returns what an update is reported as where no object is stored.
func sentences(t *testing.T, before, after map[string]any) string {
	t.Helper()
	var all []string
	for _, f := range upgrade.Compare(fixture.Decode(t, after), fixture.Decode(t, before)).Findings(t.Context(), upgrade.Cluster{Objects: upgrade.Supplied(nil)}) {
		all = append(all, strings.TrimSuffix(f.Message, "; no stored object is harmed"))
	}
	return strings.Join(all, "\n")
}

func TestEveryChangeOfAFieldIsClassified(t *testing.T) {
	const safe = ""
	for _, test := range [][3]string{
		{"type: string", "type: string, description: d, title: t", safe},
		{"type: string", "type: integer", "changes its type from string to integer"},
		{"type: integer", "type: number", safe},
		{"type: string", "x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]", safe},
		{"type: string", "x-kubernetes-preserve-unknown-fields: true", safe},
		{"type: string, nullable: true", "type: string", "can no longer be null"},
		{"type: string, enum: [a, b]", "type: string, enum: [c, b, a]", safe},
		{"type: string, enum: [a, bb]", "type: string, maxLength: 1", `no longer allows "bb"`},
		{"type: string", "type: string, enum: [a]", `is now limited to ["a"]`},
		{"type: string, maxLength: 9", "type: string, maxLength: 8", "lowers its maxLength from 9 to 8"},
		{"type: string, allOf: [{maxLength: 9}]", "type: string, maxLength: 9", safe},
		{"type: string, pattern: '^a'", "type: string, pattern: '^a', minLength: 1", safe},
		{"type: string, pattern: '^[0-9]+$'", `type: string, pattern: '^(\d+|auto)$'`, safe},
		{"type: string, pattern: '^[0-9]+$'", "type: string, pattern: '^[1-9]+$'", "changes its pattern to ^[1-9]+$"},
		{"type: string", "type: string, format: uri", "must now have the format uri"},
		{"type: string", "type: string, format: url", safe},
		{"type: integer, minimum: 0, exclusiveMinimum: true", "type: integer, minimum: 1", safe},
		{"type: number, maximum: 1", "type: number, maximum: 1, exclusiveMaximum: true", "now excludes its maximum 1"},
		{"type: integer, multipleOf: 4", "type: integer, multipleOf: 2", safe},
		{"type: integer, multipleOf: 4", "type: integer, multipleOf: 3", "changes its multipleOf from 4 to 3"},
		{"type: integer, format: int32", "type: integer, format: int64", safe},
		{"type: integer, format: int64", "type: integer, format: int32", "is now limited to the range of int32"},
		{"type: integer, default: 1", "type: integer", "loses its default 1"},
		{"type: array, items: {type: string}", "type: array, items: {type: string}, minItems: 0, x-kubernetes-list-type: atomic", safe},
		{"type: array, items: {type: string}", "type: array, items: {type: string}, x-kubernetes-list-type: set", "changes its list type from atomic to set"},
		{"type: object", "type: object, x-kubernetes-map-type: atomic", "changes its map type from granular to atomic, which changes how server-side apply merges it"},
		{"type: object, properties: {a: {type: string}}", "type: object, x-kubernetes-preserve-unknown-fields: true", safe},
		{"type: object, properties: {a: {type: string}}", "type: object, additionalProperties: {type: string}", safe},
		{"type: object, additionalProperties: {type: string}", "type: object", "no longer keeps the values of keys that it does not declare"},
		{"type: object", "type: object, properties: {a: {type: object, required: [b], properties: {b: {type: string, default: x}}}}", safe},
		{"type: object, oneOf: [{required: [a]}, {required: [b]}]", "type: object, oneOf: [{required: [b]}, {required: [a]}]", safe},
		{"type: object, anyOf: [{required: [a]}]", "type: object, anyOf: [{required: [b]}, {required: [a]}]", safe},
		{"type: integer, minimum: 1", "type: integer, x-kubernetes-validations: [{rule: self > 0}]", safe},
		{"type: integer, minimum: 0", "type: integer, x-kubernetes-validations: [{rule: self > 0}]", "gets the rule `self > 0`"},
		{
			"type: object, properties: {a: {type: string}}, oneOf: [{not: {anyOf: [{required: [a]}]}}, {required: [a]}]",
			"type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{not: {anyOf: [{required: [a]}, {required: [b]}]}}, {required: [a]}, {required: [b]}]", safe,
		},
		{"type: object", "type: object, not: {required: [a]}", "gets a new not"},
	} {
		want := test[2]
		if want != safe {
			want = "spec.f " + want
		}
		if got := sentences(t, fixture.Fragment(t, "f: {"+test[0]+"}"), fixture.Fragment(t, "f: {"+test[1]+"}")); got != want {
			t.Errorf("from {%s} to {%s}:\ngot  %q\nwant %q", test[0], test[1], got, want)
		}
	}
}

func TestRulesThatFollowFromTheOldSchemaAreSafe(t *testing.T) {
	const schema = `
type: object
required: [kind]
x-kubernetes-validations: [{rule: "%s"}]
properties:
  a: {type: string, maxLength: 9}
  b: {type: string, maxLength: 9}
  kind: {type: string, enum: [A, B%s]}
  refs: {type: array, maxItems: 9, items: {type: object, required: [kind], properties: {kind: {type: string, maxLength: 9}%s}}}
  %s`
	for _, test := range []struct {
		before, after string
		safe          bool
	}{
		{"self.refs.all(r, r.kind.size() < 3)", "( self.refs.all(ref,ref.kind.size()<3) )", true},
		{"true", "has(self.c) == (self.kind == 'C')", true},
		{"true", "has(self.kind) || has(self.c)", true},
		{"true", "!has(self.refs) || self.refs.filter(r, has(r.c)).size() <= 1", true},
		{"has(self.a) != has(self.b)", "[has(self.a), has(self.b), has(self.c)].exists_one(x, x)", true},
		{"has(self.a) != has(self.b)", "(has(self.a) ? 1 : 0) + (has(self.b) ? 1 : 0) + (has(self.c) ? 1 : 0) == 1", true},
		{"self.refs.all(r, r.kind == 'X')", "self.refs.all(r, r.kind in ['X', 'Y'])", true},
		{"self.a.size() > 1 && self.b.size() > 1", "self.b.size() > 1", true},
		{"self.a.size() <= 3", "self.a.size() < 5", true},
		{"true", "has(self.a) || has(self.c)", false},
		{"true", "self.refs.all(r, !has(r.c))", false},
		{"true", "self.a == self.b", false},
		{"true", "self.kind == oldSelf.kind", false},
		{"self.a == oldSelf.a && has(self.b)", "has(self.b)", false},
		{"self.refs.all(r, r.kind in ['X', 'Y'])", "self.refs.all(r, r.kind == 'X')", false},
		{"self.refs.all(r, r.kind in ['X', 'Y'])", "self.refs.all(r, r.kind == 'X') || self.refs.all(r, r.kind == 'Y')", false},
		{"has(self.refs)", "self.refs.filter(r, r.kind == 'X').size() <= 1", false},
		{"self.a.size() > 1", "self.a.size() > 2", false},
	} {
		got := sentences(t, fixture.Fragment(t, fmt.Sprintf(schema, test.before, "", "", "")),
			fixture.Fragment(t, fmt.Sprintf(schema, test.after, ", C", ", c: {type: string}", "c: {type: string}")))
		if (got == "") != test.safe {
			t.Errorf("from `%s` to `%s`: got %q, want safe = %t", test.before, test.after, got, test.safe)
		}
	}
}

func TestARuleWithVeryManyConstantsGoesToTheReplay(t *testing.T) {
	rule := func(count int) map[string]any {
		terms := make([]string, count)
		for i := range terms {
			terms[i] = fmt.Sprint("self != ", i)
		}
		return fixture.Fragment(t, "f: {type: integer, x-kubernetes-validations: [{rule: "+strings.Join(terms, " && ")+"}]}")
	}
	if few, many := sentences(t, rule(20), rule(19)), sentences(t, rule(300), rule(299)); few != "" || many == "" {
		t.Errorf("got %q and %.50q, want a proof for the short rule only", few, many)
	}
}

func TestACRDAgainstItselfGivesNothing(t *testing.T) {
	for _, manifest := range append(fixture.Corpus(t, "crds"), fixture.Corpus(t, "upgrades")...) {
		old := fixture.Decode(t, manifest)
		// A description makes the comparison look at every field.
		for _, v := range schema.Of(old).Versions {
			root, _ := v.NodeAt(v.Root()).Get(manifest)
			root.(map[string]any)["description"] = "changed"
		}
		if findings := upgrade.Compare(fixture.Decode(t, manifest), old).Findings(t.Context(), upgrade.Cluster{}); len(findings) > 0 {
			t.Errorf("%s: %+v", old.Name(), findings)
		}
	}
}
