package manifest

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// templateAction matches a Go template's action where YAML expects a key or a value.
var templateAction = lazily(`(?m)^(?:[ \t]*|[^"'#\n]*?[:-] [^"'#\n]*?)(\{\{[^\n]*)`)

var helmWords = []string{".Values", ".Release", ".Chart", ".Capabilities", ".Files", "include ", "toYaml "}

// asTemplate explains why a document is broken, if the cause is that it is a template. Sound manifests carry
// templates in their strings too, so an action counts only where it explains the fault or has one of Helm's words.
func asTemplate(text string, broken *fault) *fault {
	if !strings.Contains(text, "{{") {
		return broken
	}
	line, counted := 1, 0
	for _, match := range templateAction().FindAllStringSubmatchIndex(text, -1) {
		line += strings.Count(text[counted:match[0]], "\n")
		counted = match[0]
		before, action := text[match[0]:match[2]], text[match[2]:match[3]]
		// To YAML, a value such as {{ .name }} is a map whose key is a map.
		explainsFault := line == broken.line || broken.tag == "key" && strings.HasSuffix(before, ": ")
		hasHelmWord := slices.ContainsFunc(helmWords, func(word string) bool { return strings.Contains(action, word) })
		if explainsFault || hasHelmWord || before == "" {
			template := newFault("template", "this is an unrendered Helm template").onLine(line, len([]rune(before))+1)
			return template.with("render it first: helm template CHART --include-crds | crdguard check -")
		}
	}
	return broken
}

// lazily keeps a pattern that only errors need out of the program's start.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
