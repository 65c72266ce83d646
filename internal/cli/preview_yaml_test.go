package cli

import (
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func TestYAMLIsPrintableAndKeepsItsMeaning(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "yes", "1", " ", "\n", "\t", "\r", "\\", `"`, ": ", "é", "😀", "\x1b[2J", "\x7f", "\u0085", "\u009b", "\u200b", "\u2028",
		"\u202e", "\u2066", "\ufeff", "\ufffd", "\U000e0041", "##[error]", strings.Repeat("word ", 30),
	})
	texts := rapid.Map(rapid.SliceOfN(pieces, 0, 3), func(parts []string) string { return strings.Join(parts, "") })
	for seed := range 500 {
		object := map[string]any{
			"k" + texts.Example(seed): []any{texts.Example(seed + 1000), 1.5, true, nil, map[string]any{}, []any{}},
			"text":                    texts.Example(seed + 2000),
		}
		written, err := printableYAML(object)
		hides := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }
		if err != nil || strings.ContainsFunc(string(written), hides) || strings.Contains(string(written), "##[") {
			t.Fatalf("wrote %+q, and %v", written, err)
		}
		var read map[string]any
		if err := yaml.Unmarshal(written, &read); err != nil || !cmp.Equal(read, object) {
			t.Fatalf("%s reads back with %v: %s", written, err, cmp.Diff(object, read))
		}
	}
}
