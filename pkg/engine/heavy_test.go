package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

func repeated(count int, separator, format string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

// heavySchemas each make one part of the engine do as much work as a CRD of their size can.
func heavySchemas(n int) map[string]string {
	fields := func(schema string) string { return "{" + repeated(n, ",", "f#: "+schema) + "}" }
	return map[string]string{
		"many faults":    fields("{type: object, properties: {metadata: {type: object}}}"),
		"many required":  "{type: object, required: [" + repeated(n, ",", "f#") + "], properties: " + fields("{type: string, format: url}") + "}",
		"many defaults":  "{type: object, maxProperties: 3, properties: {" + repeated(n, ",", "f#: {type: integer, default: 1}, g#: {type: integer}") + "}}",
		"many patterns":  fields("{type: string, format: url, pattern: '^(a|b)*a(a|b){14}x#$'}"),
		"many branches":  "{type: object, oneOf: [" + repeated(n, ",", "{required: [f#]}") + "], properties: " + fields("{type: string, default: a}") + "}",
		"many costly":    fields(`{type: array, items: {type: string}, x-kubernetes-validations: [{rule: "self.all(x, x.matches('^a#$'))"}]}`),
		"many quadratic": fields(`{type: array, maxItems: 300, items: {type: integer}, x-kubernetes-validations: [{rule: "self.all(a, self.exists_one(b, a == b))"}]}`),
		"costly defaults": "{m: {type: object, maxProperties: 1, additionalProperties: {type: object, properties: " +
			fields(`{type: integer, default: 1, x-kubernetes-validations: [{rule: "lists.range(200).all(a, lists.range(200).all(b, a + b + self > 0))"}]}`) + "}}}",
		"long rule": `{type: object, x-kubernetes-validations: [{rule: "` + repeated(n/2, " && ", "(self.f# > 0 || self.f0 == #)") + `"}], properties: ` + fields("{type: integer}") + "}",
		"long enum": "{f: {type: string, pattern: '^b', enum: [" + repeated(10*n, ",", "a#") + "]}}",
		"deep":      "f: " + strings.Repeat("{type: object, properties: {d: {type: integer, default: 1}, f: ", n/8) + "{type: object}" + strings.Repeat("}}", n/8),
	}
}

// BenchmarkHeavySchemas shows whether the time for a schema grows faster than its size.
func BenchmarkHeavySchemas(b *testing.B) {
	e := engine.New(engine.Options{})
	for name := range heavySchemas(0) {
		for _, n := range []int{1000, 4000} {
			b.Run(fmt.Sprint(name, "/", n, "/check"), func(b *testing.B) {
				manifest := fixture.Fragment(b, heavySchemas(n)[name])
				for b.Loop() {
					e.Check(fixture.Decode(b, manifest))
				}
			})
			b.Run(fmt.Sprint(name, "/", n, "/diff"), func(b *testing.B) {
				manifest, old := fixture.Fragment(b, heavySchemas(n)[name]), fixture.Fragment(b, heavySchemas(n - 8)[name])
				for b.Loop() {
					e.Diff(b.Context(), fixture.Decode(b, manifest), fixture.Decode(b, old), upgrade.Cluster{})
				}
			})
		}
	}
}

func TestASearchThatIsCutShortSaysSo(t *testing.T) {
	findings := engine.New(engine.Options{}).Check(fixture.Decode(t, fixture.Fragment(t, heavySchemas(2000)["many required"])))
	if names := checksOf(findings); !strings.Contains(names, "warning[search-limit]") || strings.Contains(names, "error") {
		t.Errorf("got %.200s, want the limit of work and no error", names)
	}
}
