package fix

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/test/seeded"
)

func set(at string, value any) patch.Edit {
	return patch.Edit{At: strings.Split(at, "."), Value: value}
}

func remove(at string) patch.Edit { return patch.Edit{Op: patch.Remove, At: strings.Split(at, ".")} }

func add(at string, value any) patch.Edit {
	return patch.Edit{Op: patch.Append, At: strings.Split(at, "."), Value: value}
}

func edit(edits ...patch.Edit) []patch.Edit { return edits }

func TestRewriteKeepsWhatItDoesNotTouch(t *testing.T) {
	one, rule := int64(1), map[string]any{"rule": "!x"}
	for name, test := range map[string]struct {
		before string
		edits  []patch.Edit
		after  string
	}{
		"a value beside a comment": {"a:   2  # é why\nb: 'x'\n", edit(set("a", one), set("b", "it's")), "a:   1  # é why\nb: 'it''s'\n"},
		"a word that is a boolean": {"é: x\n", edit(set("é", "on")), "é: \"on\"\n"},
		"a folded plain scalar":    {"a: x &&\n  y # c\nb: 1\n", edit(set("a", "!z == 'q'")), "a: \"!z == 'q'\" # c\nb: 1\n"},
		"a literal block":          {"a: | # c\n    x &&\n      y\n\nb: 1\n", edit(set("a", "x &&\n  h && y\n")), "a: | # c\n    x &&\n      h && y\n\nb: 1\n"},
		"a folded block":           {"a: >-\n  x\n  y\nb: 1\n", edit(set("a", "h x y")), "a: >-\n  h x y\nb: 1\n"},
		"a key among sorted ones":  {"m:\n  b: 1\n  # c\n  d: 1\n", edit(set("m.a", one), set("m.c", one)), "m:\n  a: 1\n  b: 1\n  c: 1\n  # c\n  d: 1\n"},
		"a key after a block":      {"z: 1\na: |\n  x\n  # text\n# comment\n", edit(set("b", one)), "z: 1\na: |\n  x\n  # text\nb: 1\n# comment\n"},
		"no last line end":         {"a: 1\nb: 1", edit(set("c", one)), "a: 1\nb: 1\nc: 1"},
		"the habits of the file": {
			"m:\n    l:\n        - 1\n", edit(add("m.l", rule), add("m.n.r", one)),
			"m:\n    l:\n        - 1\n        - rule: '!x'\n    \"n\":\n        r:\n            - 1\n",
		},
		"an empty map":           {"m: {} # c\nz:\n", edit(set("m.a", one), set("z.a", one)), "m:\n  a: 1 # c\nz:\n  a: 1\n"},
		"a renamed key":          {"m:\n  itms: # c\n    a: 1\n", edit(remove("m.itms"), set("m.items", map[string]any{"a": one})), "m:\n  items: # c\n    a: 1\n"},
		"a removed key":          {"a: 1\nb:\n- 1\n- 2 # c\n# d\nd: 1\n", edit(remove("b")), "a: 1\n# d\nd: 1\n"},
		"an item's first key":    {"l:\n- a: 1\n  b: 1\n", edit(remove("l.0.a")), "l:\n-\n  b: 1\n"},
		"the only key":           {"m:\n  a: 1\nz: 1\n", edit(remove("m.a")), "m: {}\nz: 1\n"},
		"flow style":             {"m: {a: 1, b: [x], c: 1} # c\n", edit(remove("m.a"), remove("m.c"), add("m.b", "p,q")), "m: {b: [x, 'p,q']} # c\n"},
		"flow style on lines":    {"m: {\n  a: 1, # c\n  b: 2\n}\n", edit(remove("m.b"), set("m.c", rule)), "m: {\n  a: 1, # c\n  c: {rule: '!x'}\n}\n"},
		"an anchor and its uses": {"a: &s\n  k: 2\nb: *s\n", edit(set("a.k", one), set("b.k", one)), "a: &s\n  k: 1\nb: *s\n"},
		"an alias alone":         {"a: &s\n  k: 2\nb: *s\nc: *s\n", edit(set("b.k", one)), "a: &s\n  k: 2\nb:\n  k: 1\nc: *s\n"},
		"an anchor alone":        {"a: &s {k: 2}\nb: [*s]\n", edit(set("a.k", one)), "a: &s {k: 1}\nb: [{k: 2}]\n"},
		"an anchored scalar":     {"a: &s 2\nb: *s\n", edit(set("a", one), set("b", one)), "a: &s 1\nb: *s\n"},
		"a merged key":           {"a: &s {k: 2}\nb:\n  <<: *s\n", edit(set("b.k", one)), "a: &s {k: 2}\nb:\n  <<: *s\n  k: 1\n"},
		"a merged key that goes": {"a: &s {k: 2, j: 2}\nb:\n  <<: *s\n", edit(remove("b.k")), "a: &s {k: 2, j: 2}\nb:\n  j: 2\n"},
		"JSON on a line":         {`{"a":"\u003c","b":[1],"c":false}`, edit(add("b", "<"), remove("c")), `{"a":"\u003c","b":[1, "<"]}`},
		"JSON on lines": {
			"{\n\t\"m\": {\n\t\t\"a\": false,\n\t\t\"b\": 1\n\t}\n}", edit(remove("m.a"), add("m.l", one)),
			"{\n\t\"m\": {\n\t\t\"b\": 1,\n\t\t\"l\": [\n\t\t\t1\n\t\t]\n\t}\n}",
		},
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			before, want := strings.ReplaceAll(test.before, "\n", lineEnd), strings.ReplaceAll(test.after, "\n", lineEnd)
			got, err := rewrite(before, manifest.Extent{JSON: strings.HasPrefix(name, "JSON")}, func(values any) any {
				return patch.Apply(values.(map[string]any), test.edits...)
			})
			if got != want || err != nil {
				t.Errorf("%s:\ngot  %q (error %v)\nwant %q", name, got, err, want)
			}
		}
	}
}

func anyValue(depth int) *rapid.Generator[any] {
	scalars := rapid.SampledFrom([]any{int64(1), true, nil, "", "no", "a b", "it's", "x: y", "# z", "é\n  \"l\"\n", "[q], r"})
	if depth == 0 {
		return scalars
	}
	return rapid.OneOf(scalars, anyMap(depth).AsAny(), rapid.Map(rapid.SliceOfN(anyValue(depth-1), 0, 3), func(items []any) any { return append([]any{}, items...) }))
}

func anyMap(depth int) *rapid.Generator[map[string]any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c", "on", "d e"}), anyValue(depth-1), 0, 4)
}

func TestRewriteReachesAnyValuesInAnyStyle(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		have := map[string]any{"kind": "Kept", "spec": anyMap(3).Draw(t, "have")}
		want := map[string]any{"kind": "Kept", "spec": anyMap(3).Draw(t, "want")}
		var node yaml.Node
		if err := node.Encode(have); err != nil {
			t.Fatal(err)
		}
		style := rapid.SampledFrom([]string{"block", "flow", "json"}).Draw(t, "style")
		if style == "flow" {
			node.Style = yaml.FlowStyle
		}
		text, err := yaml.Marshal(&node)
		extent := manifest.Extent{JSON: style == "json"}
		if extent.JSON {
			text, err = json.MarshalIndent(have, "", " ")
		}
		if err != nil {
			t.Fatal(err)
		}
		edited, err := rewrite(string(text), extent, func(any) any { return want })
		if got, _ := extent.Values(edited); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("error %v for\n%s\ngot\n%s", err, text, edited)
		}
	})
}
