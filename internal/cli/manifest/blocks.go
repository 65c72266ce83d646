package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// withoutOtherBlocks empties the lines of YAML text that are indented below a key which no pointer names.
// The other lines keep their places. A large CRD has findings in a few of its fields, and parsing the
// rest a second time would make a check a sixth slower.
func withoutOtherBlocks(text string, pointers []fieldpath.Pointer) string {
	named := sets.New[string]()
	for _, pointer := range pointers {
		named.Insert(pointer...)
	}
	var kept strings.Builder
	emptying, keyIndent := false, 0
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " ")
		indent := len(line) - len(content)
		if emptying && (indent > keyIndent || content == "\n" || strings.HasPrefix(content, "#")) {
			kept.WriteByte('\n')
			continue
		}
		kept.WriteString(line)
		key, opensBlock := blockKey(content)
		emptying, keyIndent = opensBlock && !named.Has(key), indent
	}
	return kept.String()
}

// blockKey returns the key of a line such as "status:" or "description: |-". It takes only a key that
// kubectl reads as it is spelt, which leaves out on, True and 0x1.
func blockKey(line string) (key string, found bool) {
	key, rest, found := strings.Cut(line, ":")
	if !found || len(key) <= len("off") || key[0] < 'a' || key[0] > 'z' || strings.ContainsAny(key, ` "'#,[]{}`) {
		return "", false
	}
	return key, rest == "\n" || rest == " |\n" || rest == " |-\n"
}
