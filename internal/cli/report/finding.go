package report

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/crdguard/crdguard/internal/core/tally"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// maxInlineRunes keeps a witness to a few lines of a terminal.
const maxInlineRunes = 400

// place is "file:line:column", as much of it as is known.
func (f *Finding) place() string {
	parts := []string{f.File}
	for _, number := range []int{f.Line, f.Column} {
		if number > 0 {
			parts = append(parts, strconv.Itoa(number))
		}
	}
	return text.Printable(strings.Join(parts, ":"))
}

// subject names the object or CRD, and the field.
func (f *Finding) subject() string {
	words := []string{f.CRD, f.Version, f.Field}
	if f.Object != nil {
		words = []string{ObjectName(f.Object), f.Field}
	}
	return text.Printable(joinWords(": ", f.Context, joinWords(" ", words...)))
}

// ObjectName writes an object as "Kind namespace/name".
func ObjectName(object *check.Object) string {
	return joinWords(" ", object.Kind, joinWords("/", object.Namespace, object.Name))
}

func joinWords(separator string, words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), separator)
}

// detail is one labelled, printable line under a finding's message.
type detail struct{ label, text string }

func (f *Finding) details() []detail {
	all := slices.Concat(f.Mismatch.details(), []detail{{"note", f.Note}}, affected(f.Affected), f.witnesses(), []detail{{"help", f.Help}})
	var details []detail
	for _, d := range slices.Concat(all, f.fixDetails(), f.sourceDetails()) {
		if d.text != "" {
			details = append(details, detail{d.label, text.Printable(d.text)})
		}
	}
	return details
}

// Plain returns the finding without its place, as a few printable lines.
func (f *Finding) Plain() string {
	lines := []string{joinWords(": ", f.subject(), text.Printable(f.Message))}
	for _, d := range f.details() {
		lines = append(lines, d.label+": "+d.text)
	}
	return strings.Join(lines, "\n")
}

// affected names a few objects on the line of their count, and more than that on a line for each namespace.
func affected(a *check.Affected) []detail {
	if a == nil || a.Count == 0 {
		return nil
	}
	count := fmt.Sprintf("%d of %s", a.Count, Count(max(a.Checked, a.Count), "stored object"))
	if len(a.Examples) <= tally.FewNames {
		examples := strings.Join(a.Examples, ", ")
		if len(a.Examples) > 0 && a.Count > len(a.Examples) {
			examples += fmt.Sprintf(" and %d more", a.Count-len(a.Examples))
		}
		return []detail{{"affected", joinWords(": ", count, examples)}}
	}

	byNamespace := map[string][]string{}
	for _, example := range a.Examples {
		namespace, name, namespaced := strings.Cut(example, "/")
		if !namespaced {
			namespace, name = "", example
		}
		byNamespace[namespace] = append(byNamespace[namespace], name)
	}
	details := []detail{{"affected", count}}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		names := slices.Sorted(slices.Values(byNamespace[namespace]))
		details = append(details, detail{"affected", joinWords(": ", namespace, strings.Join(names, ", "))})
	}
	return details
}

// witnesses has a line for each write of the witness.
func (f *Finding) witnesses() []detail {
	if len(f.WitnessSteps) == 0 {
		return []detail{{"witness", witness(f.Witness)}}
	}
	details := make([]detail, len(f.WitnessSteps))
	for i, step := range f.WitnessSteps {
		verb := "update"
		if i == 0 {
			verb = "create"
		}
		details[i] = detail{"witness", fmt.Sprintf("%d. %s %s", i+1, verb, witness(step))}
	}
	return details
}

// witness leaves out the header that every witness has.
func witness(object map[string]any) string {
	if object == nil {
		return ""
	}
	body := maps.Clone(object)
	delete(body, "apiVersion")
	delete(body, "kind")
	if len(body) > 1 {
		if metadata, _ := body["metadata"].(map[string]any); metadata["labels"] == nil && metadata["annotations"] == nil {
			delete(body, "metadata")
		}
	}
	return Inline(body)
}

// Inline writes a value as YAML on one line, and cuts it short if it is long.
func Inline(value any) string {
	var out strings.Builder
	inline(&out, value)
	if runes := []rune(out.String()); len(runes) > maxInlineRunes {
		return string(runes[:maxInlineRunes]) + " ..."
	}
	return out.String()
}

func inline(out *strings.Builder, value any) {
	separate := func(i int) {
		if i > 0 {
			out.WriteString(", ")
		}
	}
	switch value := value.(type) {
	case map[string]any:
		out.WriteByte('{')
		for i, key := range slices.Sorted(maps.Keys(value)) {
			separate(i)
			out.WriteString(inlineString(key) + ": ")
			inline(out, value[key])
		}
		out.WriteByte('}')
	case []any:
		out.WriteByte('[')
		for i, item := range value {
			separate(i)
			inline(out, item)
		}
		out.WriteByte(']')
	case string:
		out.WriteString(inlineString(value))
	default:
		fmt.Fprint(out, cmp.Or(value, any("null")))
	}
}

var yamlWords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

func inlineString(text string) string {
	special := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("-_./", r) }
	if text == "" || !unicode.IsLetter(rune(text[0])) || strings.ContainsFunc(text, special) || slices.Contains(yamlWords, strings.ToLower(text)) {
		return strconv.Quote(text)
	}
	return text
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// path names the file as a repository would: with slashes, and relative to the working folder if it is inside.
// It is empty for standard input.
func (f *Finding) path() string {
	if f.File == "" || f.File == "-" {
		return ""
	}
	path := filepath.Clean(f.File)
	if filepath.IsAbs(path) {
		folder, _ := os.Getwd() // Without one, Rel fails.
		if relative, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
	}
	return filepath.ToSlash(path)
}
