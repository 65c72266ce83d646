package celrule

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/test/seeded"
)

const quickCRD = `
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations: [{rule: %q}]
            properties:
              one: &item
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  namespace: {type: string}
                  a-b: {type: integer, nullable: true}
                  a__b: {type: number}
                  wait: {type: string, format: duration}
              list: {type: array, items: *item}
              keyed: {type: array, items: *item, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [namespace]}
              map: {type: object, additionalProperties: *item}
              embedded: {type: object, x-kubernetes-embedded-resource: true, properties: {one: *item}}
`

func quickRule(t *testing.T, source string) *schema.Rule {
	t.Helper()
	var manifest map[string]any
	if err := yaml.Unmarshal(fmt.Appendf(nil, quickCRD, source), &manifest); err != nil {
		t.Fatal(err)
	}
	c, _, err := schema.Decode(manifest, schema.NewestRelease)
	if err != nil {
		t.Fatal(err)
	}
	r := c.Versions[0].Rules()[0]
	if err := Test(r).Err; err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return r
}

// anyValueOf draws values that mostly fit a schema. A stored object need not.
func anyValueOf(t *rapid.T, n *schema.Node) any {
	scalars := []any{nil, "a", "1s", int64(1), 1.5, true}
	if n.Type != "object" && n.Type != "array" || rapid.IntRange(0, 9).Draw(t, "misfit") == 9 {
		return rapid.SampledFrom(scalars).Draw(t, "scalar")
	}
	if n.Item != nil {
		items := []any{}
		for range rapid.IntRange(0, 3).Draw(t, "length") {
			items = append(items, anyValueOf(t, n.Item))
		}
		return items
	}
	object := map[string]any{}
	for _, child := range n.Children {
		if rapid.IntRange(0, 3).Draw(t, "absent") != 3 {
			object[child.Name] = anyValueOf(t, child)
		}
	}
	if n.MapValue != nil {
		object["key"] = anyValueOf(t, n.MapValue)
	}
	return object
}

func TestQuickValuesGiveTheResultErrorAndCostOfTheAPIServers(t *testing.T) {
	for _, source := range []string{
		"self.one.namespace == 'a'", "self.one.__namespace__ == oldSelf.one.namespace", "has(self.one.a__dash__b)",
		"self.one.a__underscores__b > 1.0", "has(self.one.wait)", "self.one.wait > duration('0s')",
		"has(self.list) && self.list.size() > 1", "self.list[1].namespace == 'a'", "self.keyed[size(self.list) - 1].a__dash__b == 1",
		"self.list.all(x, self.keyed.exists_one(y, x.namespace == y.namespace))", "self.keyed.exists(i, x, i > 0 && has(x.wait))",
		"self.list.filter(x, has(x.wait))[0].namespace == 'a'", "self.list.map(x, x.namespace) == ['a']",
		"(has(self.one) ? self.one : self.one).namespace == 'a'", "self.map['key'].namespace == 'a'",
		"self.embedded.kind == 'a' || has(self.embedded.one.wait)", "[self.one].all(x, has(x.namespace))",
	} {
		r := quickRule(t, source)
		quick := Test(r)
		plain := &Expression{AST: quick.AST, release: quick.release, env: quick.env, estimated: quick.estimated}
		plain.programs.metered = quick.programs.metered
		if !quick.onlyReadsFields {
			t.Errorf("%s does not get quick values", source)
		}
		seeded.Check(t, func(t *rapid.T) {
			value, old := anyValueOf(t, r.Node), anyValueOf(t, r.Node)
			outcome := func(e *Expression) string {
				runner := Runner{Exact: true}
				result, err := runner.Evaluate(r, e, value, old)
				return fmt.Sprint(result, err, runner.Counted)
			}
			if got, want := outcome(quick), outcome(plain); got != want {
				t.Fatalf("%s on %v: got %s, want %s", source, value, got, want)
			}
		})
	}
}

func TestAnExpressionThatPassesAnObjectOnGetsNoQuickValues(t *testing.T) {
	for _, source := range []string{
		"self == oldSelf", "self.list[0] in oldSelf.list", "size(self.keyed + oldSelf.keyed) > 1", "[self.one] != [oldSelf.one]",
		"dyn(self.one).unknown == 1", "self.?one.hasValue()", "{'a': self.one} == {'a': oldSelf.one}", "type(self.one) == map",
	} {
		if Test(quickRule(t, source)).onlyReadsFields {
			t.Errorf("%s gets quick values", source)
		}
	}
}
