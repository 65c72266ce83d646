package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

const widget = `apiVersion: example.com/v1
kind: Widget
metadata:
  name: größe
spec:
  note: |
    one
    two
  ports:
  - port: 80
`

func decodeFiles(t *testing.T, files []*File) Decoded {
	t.Helper()
	var mu sync.Mutex
	var all Decoded
	err := Each(t.Context(), files, func(part Part) error {
		decoded, err := part.Decode()
		mu.Lock()
		defer mu.Unlock()
		all.Documents, all.Problems = append(all.Documents, decoded.Documents...), append(all.Problems, decoded.Problems...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(all.Documents, func(a, b *Document) int { return a.Origin.Compare(b.Origin) })
	return all
}

func decodeText(t *testing.T, text string) Decoded {
	t.Helper()
	return decodeFiles(t, must(Find([]string{Stdin}, strings.NewReader(text))))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func indented(text string) string {
	return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(widget, "\n", "\r\n")
	asJSON := string(must(sigsyaml.YAMLToJSON([]byte(widget))))
	_, untyped, _ := strings.Cut(widget, "kind: Widget\n")
	want := decodeText(t, widget).Documents[0].Object
	for name, text := range map[string]string{
		"CRLF":             crlf,
		"CR":               strings.ReplaceAll("a: 1\n---\n"+widget, "\n", "\r"),
		"CRLF twice":       strings.ReplaceAll(widget, "\n", "\r\r\n"),
		"byte-order mark":  "\ufeff" + widget,
		"UTF-16":           must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"UTF-16 JSON":      must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(asJSON)),
		"no last newline":  strings.TrimSpace(widget),
		"JSON":             asJSON,
		"JSON List":        `{"apiVersion":"v1","kind":"List","items":[` + asJSON + `]}`,
		"List":             "apiVersion: v1\nkind: List\nitems:\n- " + indented(widget),
		"JSON array":       "[" + asJSON + "]",
		"typed List":       "apiVersion: example.com/v1\nkind: WidgetList\nitems:\n- " + indented(untyped),
		"List in a List":   "kind: List\nitems:\n- kind: List\n  items: [" + asJSON + "]\n- {kind: List, items: null}\n",
		"helm template":    "---\n# Source: a.yaml\n---\n\n---\n# Source: b.yaml\n" + widget + "---\n",
		"merge key":        "<<: {apiVersion: example.com/v1, kind: Widget}\n" + untyped,
		"beside Chart":     "apiVersion: v2\nname: chart\nname: twice\n---\n" + widget,
		"beside others":    "- hosts: all\n---\n~: .inf\n---\nkind: Kustomization\n---\ntext\n---\n" + widget,
		"document markers": "--- # first\n" + widget + "...\n",
	} {
		t.Run(name, func(t *testing.T) {
			got := decodeText(t, text)
			if len(got.Problems) > 0 || len(got.Documents) != 1 {
				t.Fatalf("got %d documents and the problems %v", len(got.Documents), got.Problems)
			}
			for _, object := range []map[string]any{got.Documents[0].Object, must(got.Documents[0].Origin.Reload())} {
				if diff := cmp.Diff(want, object); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func aliasBomb(levels int) string {
	text := []byte("kind: A\nl0: &l0 [x, x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i <= levels; i++ {
		text = fmt.Appendf(text, "l%d: &l%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*l%d,", i-1), 10))
	}
	return string(text)
}

func TestProblems(t *testing.T) {
	const head = "apiVersion: a/v1\nkind: A\n"
	for _, test := range []struct {
		name, text, message string
		line                int
		tolerated           bool
	}{
		{"duplicate key", head + "a:\n  b: 1\n  b: 2\n", `duplicate key "b"`, 5, true},
		{"duplicate beside a merge", head + "a:\n  b: 1\n  <<: {c: 1}\n  c: 2\n  b: 2\n", `duplicate key "b"`, 7, true},
		{"text after the end", head + "...\nb: 1\n", "kubectl ignores", 4, true},
		{"indentation", head + "a:\n  b:\n    c: 1\n   d: 2\n", "did not find expected key", 6, false},
		{"escape", head + `a: "\q"` + "\n", "unknown escape", 3, false},
		{"tab", head + "a:\n\tb: 1\n", "cannot start any token", 4, false},
		{"template value", head + "a:\n  b: {{ .Name }}\n", "unrendered Helm template", 4, false},
		{"template line", "{{- if .on }}\n" + head + "{{- end }}\n", "unrendered Helm template", 1, false},
		{"template include", head + "a:\n  {{- include \"x\" . | nindent 2 }}\n  b: 1\n", "unrendered Helm template", 4, false},
		{"template in a string", head + "a: |\n  {{ .password }}\nb: c: d\n", "not valid YAML", 5, false},
		{"List cut short", "apiVersion: v1\nitems:\n- {apiVersion: a/v1, kind: A}\n", "may be cut short", 1, false},
		{"keys equal as text", head + "a:\n  1: x\n  '1': x\n", `duplicate key "1"`, 5, true},
		{"infinity", head + "a:\n- b: .inf\n", "cannot be sent as JSON", 4, false},
		{"alias within itself", head + "a: &a [*a]\n", "contains itself", 3, false},
		{"separator", "--- a: 1\n", "only a comment after ---", 1, false},
		{"no kind", "apiVersion: a/v1\nmetadata: {}\n", "has no kind", 1, false},
		{"no apiVersion", "kind: " + CRDKind + "\n", "has no apiVersion", 1, false},
		{"bad apiVersion", "kind: A\napiVersion: a/b/c\nmetadata: {}\n", "not GROUP/VERSION", 2, false},
		{"bad item", "kind: List\nitems:\n- 1\n", "has no kind", 3, false},
		{"UTF-16 without a mark", "a\x00:\x00\n", "control characters", 1, false},
		{"nesting", head + "a: " + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + "\n", "limit of 256 levels", 3, false},
		{"endless nesting", head + "a: " + strings.Repeat("[", 100_000) + "\n", "limit of 256 levels", 3, false},
		{"alias bomb", aliasBomb(30), "limit of 400000 values", 7, false},
		{"many aliases", aliasBomb(0) + "a: [" + strings.Repeat("*l0,", MaxAliasValues/10) + "]\n", "limit of 400000 values", 3, false},
		{"long aliases", head + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 17) + "]\n", "limit of 16 MiB", 4, false},
		{"flow entries", head + "a: [" + strings.Repeat("1,", MaxFlowEntries) + "]\n", "limit of 1000000 commas", 1, false},
		{"entries", head + "a:\n" + strings.Repeat("- 1\n", MaxEntries/2), "limit of 2000000 lines", 1, false},
		{"size", head + "a: " + strings.Repeat("x", MaxDocumentBytes) + "\n", "limit of 64 MiB", 1, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			got := decodeText(t, widget+"---\n"+test.text+"---\n"+widget)
			if len(got.Problems) != 1 {
				t.Fatalf("problems: %v", got.Problems)
			}
			problem, line := got.Problems[0], test.line+strings.Count(widget, "\n")+1
			if !strings.Contains(problem.Message, test.message) || problem.Line != line || problem.Tolerated != test.tolerated {
				t.Errorf("got %+v (tolerated: %t), want %q at line %d", problem, problem.Tolerated, test.message, line)
			}
			if want := map[bool]int{false: 2, true: 3}[test.tolerated]; len(got.Documents) != want {
				t.Errorf("got %d documents, want %d", len(got.Documents), want)
			}
		})
	}
}

func TestLinesOfSecretsAreNotShown(t *testing.T) {
	for text, shown := range map[string]bool{
		"apiVersion: v1\nkind: Secret\ndata:\n  a: hunter2\n  a: hunter2\n":                        false,
		"kind: List\nitems:\n- apiVersion: v1\n  kind: Secret\n  data: {a: hunter2, a: hunter2}\n": false,
		`{"apiVersion": "v1", "kind": "Secret", "data": {"a": "hunter2", "a": "hunter2"}}`:         false,
		"apiVersion: a/v1\nkind: A\nspec:\n  ref: {kind: SecretStore, a: 1, a: 2}\n":               true,
	} {
		if excerpt := decodeText(t, text).Problems[0].Excerpt; (excerpt != "") != shown {
			t.Errorf("the excerpt of %q is %q", text, excerpt)
		}
	}
}

func TestLocate(t *testing.T) {
	const anchors = "apiVersion: a/v1\nkind: A\nbase: &b\n  x: 1\nalias: *b\nmerged:\n  <<: *b\n  é: 2\n  on:\n"
	for _, test := range []struct {
		text, pointer string
		want          Position
	}{
		{widget, "spec/ports/0/port", Position{Stdin, 10, 11, "  - port: 80"}},
		{widget, "spec/ports", Position{Stdin, 9, 3, "  ports:"}},
		{widget, "spec/ports/0/absent/deeper", Position{Stdin, 10, 5, "  - port: 80"}},
		{widget, "spec/ports/7", Position{Stdin, 9, 3, "  ports:"}},
		{"a: 1\n---\n# c\n" + widget, "absent", Position{Stdin, 4, 1, "apiVersion: example.com/v1"}},
		{"kind: List\nitems:\n- " + indented(widget) + "- " + indented(widget), "metadata/name", Position{Stdin, 16, 11, "    name: größe"}},
		{anchors, "alias", Position{Stdin, 5, 1, "alias: *b"}},
		{anchors, "alias/x", Position{Stdin, 4, 6, "  x: 1"}},
		{anchors, "merged/x", Position{Stdin, 4, 6, "  x: 1"}},
		{anchors, "merged/é", Position{Stdin, 8, 6, "  é: 2"}},
		{anchors, "merged/true", Position{Stdin, 9, 3, "  on:"}},
		{`{"apiVersion":"a/v1","kind":"é","a":[{} , [1,"\n"]]}`, "a/1/1", Position{Stdin, 1, 46, `{"apiVersion":"a/v1","kind":"é","a":[{} , [1,"\n"]]}`}},
		{"{}\n{\"apiVersion\": \"a/v1\",\n\t\"kind\": \"A\"}", "kind", Position{Stdin, 3, 10, "\t\"kind\": \"A\"}"}},
	} {
		documents := decodeText(t, test.text).Documents
		got := must(documents[len(documents)-1].Origin.Locate([]fieldpath.Pointer{strings.Split(test.pointer, "/")}))
		if got[0] != test.want {
			t.Errorf("%s is at %+v, want %+v", test.pointer, got[0], test.want)
		}
	}
}

func TestPlacesAndValuesAreFoundAgainLater(t *testing.T) {
	for text, line := range map[string]int{widget: 4, "kind: List\nitems:\n- " + indented(widget): 6} {
		document := decodeText(t, text).Documents[0]
		runtime.GC()
		if got := must(document.Origin.Locate([]fieldpath.Pointer{{"metadata", "name"}}))[0]; got.Line != line {
			t.Errorf("the name is at %+v, want line %d", got, line)
		}
		if diff := cmp.Diff(document.Object, must(document.Origin.Reload())); diff != "" {
			t.Error(diff)
		}
	}
}

func writeFiles(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(widget), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFind(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFiles(t, "d/a.yaml", "d/B.YML", "d/.k8s/c.json", "d/README.md", "d/._a.yaml", "d/.git/e.yaml", "d/..data/a.yaml", "named.txt")
	if err := errors.Join(os.Symlink("d", "link"), os.Symlink(".", "d/loop"), os.Symlink("../named.txt", "d/l.yaml")); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, file := range must(Find([]string{"named.txt", "link", "./link/a.yaml"}, nil)) {
		got = append(got, filepath.ToSlash(file.Name))
	}
	if diff := cmp.Diff([]string{"named.txt", "link/.k8s/c.json", "link/B.YML", "link/a.yaml", "link/l.yaml"}, got); diff != "" {
		t.Error(diff)
	}
	if _, err := Find([]string{"absent"}, nil); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a path that does not exist gave %v", err)
	}
}

func TestTextIsNotKeptAndAChangeIsNoticed(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFiles(t, "a.yaml")
	origin := decodeFiles(t, must(Find([]string{"."}, nil))).Documents[0].Origin
	runtime.GC()
	if err := os.WriteFile("a.yaml", []byte("a: 1"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := origin.Reload(); err == nil || !strings.Contains(err.Error(), "changed while") {
		t.Errorf("got %v", err)
	}
}

func TestFileLimits(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFiles(t, "a.yaml")
	if err := os.Truncate("a.yaml", MaxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"a.yaml": "limit of 256 MiB", Stdin: "limit of 500000 documents"} {
		files := must(Find([]string{path}, strings.NewReader(strings.Repeat("a\n---\n", MaxDocuments+1))))
		if err := Each(t.Context(), files, func(Part) error { return nil }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzDecode shows that every document can be reloaded and located, whatever else is wrong with its file.
func FuzzDecode(f *testing.F) {
	for _, text := range trickyYAML {
		f.Add("apiVersion: a/v1\nkind: A\n" + text)
	}
	f.Add("kind: List\nitems:\n- &w " + "{apiVersion: a/v1, kind: A, a: [1]}\n- *w\n- <<: *w\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, document := range decodeText(t, text).Documents {
			if diff := cmp.Diff(document.Object, must(document.Origin.Reload())); diff != "" {
				t.Error(diff)
			}
			for _, at := range must(document.Origin.Locate([]fieldpath.Pointer{nil, {"kind"}, {"a", "0"}})) {
				if at.Line < 1 || at.Column < 1 {
					t.Errorf("located at %+v", at)
				}
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	path := filepath.Join("..", "..", "..", "test", "cases")
	if corpus := os.Getenv("CRDGUARD_CORPUS"); corpus != "" {
		path = filepath.Join(corpus, "crds")
	}
	for b.Loop() {
		err := Each(b.Context(), must(Find([]string{path}, nil)), func(part Part) error {
			_, err := part.Decode()
			return err
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}
