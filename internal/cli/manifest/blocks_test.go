package manifest

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/test/seeded"
)

func pointersIn(value any, at fieldpath.Pointer) []fieldpath.Pointer {
	pointers := []fieldpath.Pointer{at}
	switch value := value.(type) {
	case map[string]any:
		pointers = append(pointers, at.Key("absent"))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			pointers = append(pointers, pointersIn(value[key], at.Key(key))...)
		}
	case []any:
		for i, item := range value {
			pointers = append(pointers, pointersIn(item, at.Index(i))...)
		}
	}
	return pointers
}

func expectPlaceInWholeTree(t *testing.T, document *Document, pointer fieldpath.Pointer) {
	t.Helper()
	want := must(document.Origin.source()).locate(document.Origin.item.Key(pointer...))
	if got := must(document.Origin.Locate([]fieldpath.Pointer{pointer}))[0]; got != want {
		t.Errorf("%s is at %+v, want %+v", pointer, got, want)
	}
}

func TestLinesThatOnlyLookLikeBlocksMoveNoPlace(t *testing.T) {
	for _, text := range []string{
		"quoted: \"one\n  inner:\n    two\"\nlast: \"x\"\n",
		"flow: {\n  inner:\n    [1]}\nlast: 1\n",
		"text: |\n  inner:\n    two\n  three\nlast: 1\n",
		"block:\n  a: 1\n# margin\n  b:\n    c: 1\n\n  d: 2\nlast:\n- item:\n    deep: 1\n  next:\n    deep: 2\n",
		"True:\n  a: 1\noff:\n  a: 1\nbase:\n  a: &a {b: 1}\nlast: *a\n",
	} {
		document := decodeText(t, "apiVersion: a/v1\nkind: A\n"+text).Documents[0]
		for _, pointer := range pointersIn(document.Object, nil) {
			expectPlaceInWholeTree(t, document, pointer)
		}
	}
}

func TestPlacesInFilesAreThoseOfTheWholeTree(t *testing.T) {
	paths := []string{filepath.Join("..", "..", "..", "test", "cases")}
	if corpus := os.Getenv("CRDGUARD_CORPUS"); corpus != "" {
		paths = append(paths, filepath.Join(corpus, "crds"))
	}
	random := rand.New(rand.NewPCG(seeded.First+1, 2))
	for _, document := range decodeFiles(t, must(Find(paths, nil))).Documents {
		pointers := pointersIn(document.Object, nil)
		for range 3 {
			expectPlaceInWholeTree(t, document, pointers[random.IntN(len(pointers))])
		}
	}
}
