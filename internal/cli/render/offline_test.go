package render

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/crdguard/crdguard/internal/cli/manifest"
)

func TestNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("%s was fetched", request.URL)
	}))
	defer server.Close()
	const crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: caches.example.com}}"
	const local = "commonAnnotations: {built: indeed}\nresources:\n- crd.yaml\n"

	for entry, wantWarnings := range map[string]int{
		"- URL/crd.yaml":                        1,
		"- git::URL/org/repo//crd?ref=v1":       1,
		"bases: [URL/org/repo]":                 1,
		"components: [URL/org/repo]":            1,
		"patches: [{path: URL/p.yaml}]":         1,
		"patchesStrategicMerge: [URL/p.yaml]":   1,
		"patchesJson6902: [{path: URL/p.yaml}]": 1,
		"configurations: [URL/c.yaml]":          1,
		"replacements: [{path: URL/r.yaml}]":    1,
		"openapi: {path: URL/schema.json}":      1,
		"generators: [URL/g.yaml]":              1,
		"transformers: [URL/t.yaml]":            1,
		"transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, Path: URL/p.yaml}']": 1,
		"helmCharts: [{name: a, repo: URL}]":                            1,
		"validators: [URL/v.yaml]":                                      0,
		"crds: [URL/c.json]":                                            0,
		"configMapGenerator: [{name: a, files: [k=URL/f], env: URL/e}]": 0,
	} {
		folder := t.TempDir()
		for name, text := range map[string]string{"crd.yaml": crd, "kustomization.yaml": local + strings.ReplaceAll(entry, "URL", server.URL)} {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		all := decodeAll(t, folder)
		if len(all.Documents) != 1 || all.Documents[0].Text("metadata", "annotations", "built") != "indeed" {
			t.Errorf("%s: the rest was not built", entry)
		}
		if len(all.Problems) != wantWarnings {
			t.Errorf("%s: %d problems, want %d", entry, len(all.Problems), wantWarnings)
		}
		for _, problem := range all.Problems {
			if problem.Tag != "left-out" || !problem.Tolerated || problem.Line != 4 {
				t.Errorf("%s: got %+v, want a warning at the entry", entry, problem)
			}
		}
	}
}

func decodeAll(t *testing.T, folder string) (all manifest.Decoded) {
	t.Helper()
	files, err := Find(t.Context(), []string{folder}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	err = manifest.Each(t.Context(), files, func(part manifest.Part) error {
		decoded, err := part.Decode()
		mu.Lock()
		defer mu.Unlock()
		all.Documents, all.Problems = append(all.Documents, decoded.Documents...), append(all.Problems, decoded.Problems...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}
