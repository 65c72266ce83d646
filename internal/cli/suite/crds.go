package suite

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// CRD is a CRD under test.
type CRD struct {
	Name string
	// Schema is nil if the manifest cannot be decoded.
	Schema   *schema.CRD
	Manifest map[string]any
	Origin   manifest.Origin
	// Refusals are the reasons why an API server would not install it.
	Refusals []check.Finding

	mu sync.Mutex
	// patched holds the CRDs for initialCRDPatches by their patch, which many cases of a suite often share.
	patched map[string]*CRD
}

// withPatch returns the CRD after a JSON patch.
func (c *CRD) withPatch(operations []any) (*CRD, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	encoded := text.ShowWhole(operations)
	if known := c.patched[encoded]; known != nil {
		return known, nil
	}
	patch, err := jsonpatch.DecodePatch([]byte(encoded))
	if err != nil {
		return nil, err
	}
	document, err := json.Marshal(c.Manifest)
	if err != nil {
		return nil, err
	}
	options := jsonpatch.NewApplyOptions()
	options.AccumulatedCopySizeLimit = manifest.MaxAliasBytes
	document, err = patch.ApplyWithOptions(document, options)
	if err != nil {
		return nil, err
	}
	result := &CRD{Name: c.Name, Origin: c.Origin}
	if err := utiljson.Unmarshal(document, &result.Manifest); err != nil {
		return nil, err
	}
	result.Schema, _, err = schema.Decode(result.Manifest, c.Schema.Release)
	if err != nil {
		return nil, err
	}
	if result.Schema.Name() != c.Name {
		return nil, errors.New("it changes the CRD's name")
	}
	c.patched[encoded] = result
	return result, nil
}

// crdIndex finds CRDs among files. It parses only the documents whose text has the name that is asked for, and
// decodes only the CRDs that are chosen. It is safe for concurrent use.
type crdIndex struct {
	// parts are in the order in which the user gave them.
	parts []*crdPart

	mu       sync.Mutex
	used     []*CRD
	problems []*manifest.Problem
}

// crdPart is a document that may be a CRD, or a List with some.
type crdPart struct {
	manifest.Part
	folder     []string
	candidates func() ([]*candidate, error)
}

// candidate is a CRD that has been parsed.
type candidate struct {
	*manifest.Document
	decode func() *CRD
}

func (c *candidate) name() string  { return c.Text("metadata", "name") }
func (c *candidate) group() string { return c.Text("spec", "group") }

func newCRDIndex(ctx context.Context, e *engine.Engine, files []*manifest.File) (*crdIndex, error) {
	index := &crdIndex{}
	err := manifest.Each(ctx, files, func(part manifest.Part) error {
		if !part.Contains(manifest.CRDKind) {
			// No lookup would come to a kustomization or chart that could not be built.
			if part.File().HoldsProblem() {
				_, err := index.parse(ctx, e, part)
				return err
			}
			return nil
		}
		parse := func() ([]*candidate, error) { return index.parse(ctx, e, part) }
		found := &crdPart{Part: part, folder: folderOf(part.File().Name), candidates: sync.OnceValues(parse)}
		index.mu.Lock()
		defer index.mu.Unlock()
		index.parts = append(index.parts, found)
		return nil
	})
	slices.SortFunc(index.parts, func(a, b *crdPart) int { return a.Origin().Compare(b.Origin()) })
	return index, err
}

func (x *crdIndex) parse(ctx context.Context, e *engine.Engine, part manifest.Part) ([]*candidate, error) {
	decoded, err := part.Decode()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.problems = append(x.problems, decoded.Problems...)
	var candidates []*candidate
	for _, document := range decoded.Documents {
		if document.IsCRD() {
			candidates = append(candidates, &candidate{document, sync.OnceValue(func() *CRD { return x.decode(ctx, e, document) })})
		}
	}
	return candidates, err
}

func (x *crdIndex) decode(ctx context.Context, e *engine.Engine, document *manifest.Document) *CRD {
	decoded, findings := e.Decode(document.Object)
	if decoded != nil {
		findings = e.Review(ctx, engine.Request{Phase: engine.Mutating, New: decoded}).Findings
	}
	c := &CRD{
		Name: document.Text("metadata", "name"), Schema: schema.Of(decoded), Manifest: document.Object, Origin: document.Origin,
		patched: map[string]*CRD{},
	}
	c.Refusals = slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Severity < check.Error })
	x.mu.Lock()
	defer x.mu.Unlock()
	x.used = append(x.used, c)
	return c
}

// named returns the CRD of that name for a suite in a file, or nil.
func (x *crdIndex) named(name, file string) (*candidate, error) {
	return x.nearest(file, []string{name}, func(c *candidate) bool { return c.name() == name })
}

// ofKind returns the CRD for an object in a file, or nil.
func (x *crdIndex) ofKind(kind runtimeschema.GroupKind, file string) (*candidate, error) {
	return x.nearest(file, []string{"." + kind.Group, kind.Kind}, func(c *candidate) bool {
		return c.group() == kind.Group && c.Text("spec", "names", "kind") == kind.Kind
	})
}

// inGroup returns any CRD of an API group, or nil.
func (x *crdIndex) inGroup(group string) (*candidate, error) {
	return x.nearest("", []string{"." + group}, func(c *candidate) bool { return c.group() == group })
}

// nearest returns the matching CRD that is closest to a file in the tree of folders, and of those the last.
// The text of a match has all of the words.
func (x *crdIndex) nearest(file string, words []string, matches func(*candidate) bool) (*candidate, error) {
	folder, parts := folderOf(file), slices.Clone(x.parts)
	slices.Reverse(parts)
	slices.SortStableFunc(parts, func(a, b *crdPart) int {
		return cmp.Or(
			cmp.Compare(sharedDepth(b.folder, folder), sharedDepth(a.folder, folder)),
			trueFirst(slices.Equal(a.folder, folder), slices.Equal(b.folder, folder)))
	})
	for _, part := range parts {
		if !part.File().Renames && slices.ContainsFunc(words, func(word string) bool { return !part.Contains(word) }) {
			continue
		}
		candidates, err := part.candidates()
		if err != nil {
			return nil, err
		}
		for _, c := range slices.Backward(candidates) {
			if matches(c) {
				return c, nil
			}
		}
	}
	return nil, nil
}

// decodeRest decodes the last CRD of each name that no case has used.
func (x *crdIndex) decodeRest(ctx context.Context) error {
	err := inParallel(ctx, x.parts, func(_ int, part *crdPart) error {
		_, err := part.candidates()
		return err
	})
	if err != nil {
		return err
	}
	unused := map[string]*candidate{}
	for _, part := range x.parts {
		candidates, _ := part.candidates() // None has failed.
		for _, c := range candidates {
			unused[c.name()] = c
		}
	}
	for _, c := range x.used {
		delete(unused, c.Name)
	}
	return inParallel(ctx, slices.Collect(maps.Values(unused)), func(_ int, c *candidate) error {
		c.decode()
		return nil
	})
}

func folderOf(file string) []string {
	absolute, _ := filepath.Abs(file) // manifest.Find has done the same.
	return strings.Split(filepath.Dir(absolute), string(filepath.Separator))
}

func sharedDepth(a, b []string) int {
	depth := 0
	for depth < min(len(a), len(b)) && a[depth] == b[depth] {
		depth++
	}
	return depth
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
