package fix

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/crdguard/crdguard/internal/cli/manifest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o640); err != nil {
		t.Fatal(err)
	}
}

// sizedDocuments sets spec.size to 1 in each document of a file that has it.
func sizedDocuments(t *testing.T, name string) []Document {
	t.Helper()
	parts := make(chan manifest.Part, 16)
	if err := manifest.Each(t.Context(), must(manifest.Find([]string{name}, nil)), func(part manifest.Part) error { parts <- part; return nil }); err != nil {
		t.Fatal(err)
	}
	close(parts)
	var documents []Document
	for part := range parts {
		for _, document := range must(part.Decode()).Documents {
			if document.Text("spec", "size") != "" {
				documents = append(documents, Document{document.Origin, edit(set("spec.size", int64(1)))})
			}
		}
	}
	return documents
}

const (
	severalDocuments = "# é😀\r\n---\napiVersion: v1\nkind: A\nspec: {size: BIG}\r\n--- # b\napiVersion: v1\nkind: B\n---\n" +
		"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: C}\n- apiVersion: v1\n  kind: D\n  spec:\n    size: BIG"
	jsonStream = `{"apiVersion":"v1","kind":"é"} {"apiVersion":"v1","kind":"A","spec":{"size":"BIG"}}` + "\r\n" +
		`[{"apiVersion":"v1","kind":"B","metadata":{},"spec":{"size":"BIG"}}]`
)

func TestAFileKeepsItsEncodingModeAndLinks(t *testing.T) {
	for name, encode := range map[string]func(string) (string, error){
		"plain":     unicode.UTF8.NewEncoder().String,
		"mark":      unicode.UTF8BOM.NewEncoder().String,
		"UTF-16 LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
		"UTF-16 BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	} {
		for _, text := range []string{severalDocuments, jsonStream} {
			folder := t.TempDir()
			target, link := filepath.Join(folder, "crd.yaml"), filepath.Join(folder, "link.yaml")
			write(t, target, must(encode(text)))
			if err := os.Symlink(target, link); err != nil {
				t.Fatal(err)
			}
			mode := must(os.Stat(target)).Mode()
			if err := must(InManifest(sizedDocuments(t, link))).Write(); err != nil {
				t.Fatal(err)
			}
			want := must(encode(strings.NewReplacer(`"BIG"`, "1", "BIG", "1").Replace(text)))
			if got := string(must(os.ReadFile(target))); got != want {
				t.Errorf("%s:\ngot  %q\nwant %q", name, got, want)
			}
			if must(os.Stat(target)).Mode() != mode || must(os.Readlink(link)) != target || len(must(os.ReadDir(folder))) != 2 {
				t.Errorf("%s: the mode, the link or the folder has changed", name)
			}
		}
	}
}

func TestAFileThatChangedMeanwhileIsLeftAlone(t *testing.T) {
	name := filepath.Join(t.TempDir(), "crd.yaml")
	write(t, name, severalDocuments)
	documents := sizedDocuments(t, name)
	edited := must(InManifest(documents))
	theirs := "# theirs\n" + severalDocuments
	write(t, name, theirs)

	_, afterReview := InManifest(documents)
	for _, err := range []error{afterReview, edited.Write()} {
		if err == nil || !strings.Contains(err.Error(), "changed while") {
			t.Errorf("got the error %v", err)
		}
	}
	if string(must(os.ReadFile(name))) != theirs || len(must(os.ReadDir(filepath.Dir(name)))) != 1 {
		t.Error("the file was replaced, or another was left behind")
	}
}

func TestDiffEscapesControlCharacters(t *testing.T) {
	f := File{Name: "a.go", Before: "\tx \x1b[2J\r\n", After: "\ty\r\n"}
	if got, want := f.Diff(), "--- a.go\n+++ a.go\n@@ -1 +1 @@\n-\tx \\x1b[2J\r\n+\ty\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
