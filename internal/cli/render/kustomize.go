package render

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdguard/crdguard/internal/cli/manifest"
)

// kustomized is what the kustomizations in an input do with its files.
type kustomized struct {
	repository
	// input has the files that the user named, in order. The others are only reached through a kustomization.
	input, others []*manifest.File
	builds        map[*manifest.File][]*build
	// resources and patches are the files that any kustomization lists so, and applied the patches of those that were built.
	resources, patches, applied sets.Set[*manifest.File]
	visited                     sets.Set[*kustomization]
	problems                    []*manifest.Problem
}

// withKustomizations makes the files give their CRDs as patched, and adds the bases that are not among them.
func withKustomizations(ctx context.Context, paths []string, files []*manifest.File) ([]*manifest.File, error) {
	z := &kustomized{
		repository: repository{files: map[string]*manifest.File{}, kustomizations: map[string]*kustomization{}},
		input:      files, builds: map[*manifest.File][]*build{}, visited: sets.New[*kustomization](),
		resources: sets.New[*manifest.File](), patches: sets.New[*manifest.File](), applied: sets.New[*manifest.File](),
	}
	outermost, err := z.loadAll(kustomizationNames(paths, files))
	if err != nil {
		return nil, err
	}
	for _, k := range outermost {
		if err := z.build(ctx, k); err != nil {
			return nil, err
		}
	}
	for _, file := range z.others {
		revise(file, func(decoded *manifest.Decoded) {
			decoded.Documents = slices.DeleteFunc(decoded.Documents, func(d *manifest.Document) bool { return !d.IsCRD() })
		})
	}
	files = slices.Concat(z.others, files)
	for _, file := range files {
		if file.Name != manifest.Stdin {
			revise(file, func(decoded *manifest.Decoded) { decoded.Documents = z.revised(file, decoded.Documents) })
		}
	}
	for _, problem := range z.problems {
		files = append(files, manifest.Holding(problem))
	}
	return files, nil
}

func kustomizationNames(paths []string, files []*manifest.File) (names []string) {
	for _, file := range files {
		if isKustomizationName(file.Name) {
			names = append(names, file.Name)
		}
	}
	// A folder's search passes over the name Kustomization, which has no extension.
	for _, path := range paths {
		if name := kustomizationIn(path); name != "" && path != manifest.Stdin && filepath.Ext(name) == "" {
			names = append(names, name)
		}
	}
	return names
}

// loadAll returns the named kustomizations that no other includes.
func (z *kustomized) loadAll(names []string) (outermost []*kustomization, _ error) {
	if len(names) == 0 {
		return nil, nil
	}
	for _, file := range z.input {
		// A rendered template has the name of its source, which comes first.
		if key, err := realPath(file.Name); err == nil && z.files[key] == nil && file.Name != manifest.Stdin {
			z.files[key] = file
		}
	}
	for _, name := range names {
		k, err := z.load(name)
		if err != nil {
			return nil, err
		}
		if k != nil && !slices.Contains(outermost, k) {
			outermost = append(outermost, k)
		}
	}
	// Taking them out one by one leaves one of a cycle, for kustomize to refuse.
	for _, k := range slices.Clone(outermost) {
		if slices.Contains(outermost, k) {
			included := k.withIncluded()
			outermost = slices.DeleteFunc(outermost, func(other *kustomization) bool { return other != k && slices.Contains(included, other) })
		}
	}
	for _, k := range z.kustomizations {
		z.resources.Insert(k.resources...)
		for _, p := range k.patches {
			z.patches.Insert(p.file)
		}
	}
	return outermost, nil
}

// contents is what a kustomization has, with all that it includes.
type contents struct {
	all []*kustomization
	// bases are the resources that may hold CRDs, and texts their texts.
	bases             []*manifest.File
	texts             []string
	patches           []*patch
	problems, leftOut []*manifest.Problem
}

func contentsOf(root *kustomization) (c contents, _ error) {
	c.all = root.withIncluded()
	for _, k := range c.all {
		c.patches = append(c.patches, k.patches...)
		c.problems, c.leftOut = append(c.problems, k.problems...), append(c.leftOut, k.leftOut...)
		for _, file := range k.resources {
			text, err := file.Text()
			if err != nil {
				return c, err
			}
			if mentionsCRD(text) && !slices.Contains(c.bases, file) {
				c.bases, c.texts = append(c.bases, file), append(c.texts, text)
			}
		}
	}
	return c, nil
}

func (c *contents) mayChangeCRDs() bool {
	hasWebhook := slices.ContainsFunc(c.texts, func(text string) bool { return strings.Contains(text, "conversionReviewVersions") })
	isCycle := func(k *kustomization) bool { return slices.Contains(k.includes, c.all[len(c.all)-1]) }
	return slices.ContainsFunc(c.all, func(k *kustomization) bool { return k.mayChangeCRDs(hasWebhook) || isCycle(k) })
}

// build builds a kustomization if it bears on CRDs. If that fails, it builds those that it includes in its place.
func (z *kustomized) build(ctx context.Context, k *kustomization) error {
	if z.visited.Has(k) || ctx.Err() != nil {
		return ctx.Err()
	}
	z.visited.Insert(k)
	c, err := contentsOf(k)
	if err != nil {
		return err
	}
	// A component is built only as a part of a kustomization.
	if k.offline.Kind == types.ComponentKind {
		z.report(c.problems, true)
		return z.buildIncluded(ctx, k)
	}
	patchesCRDs := slices.ContainsFunc(c.patches, func(p *patch) bool { return p.mayBeForCRDs() && (p.target == nil || p.target.Kind != "") })
	if len(c.bases) == 0 && !patchesCRDs {
		z.report(c.problems, len(c.problems) > 0 && !z.hasCRDsBelow(k))
		return nil
	}
	z.report(c.leftOut, true)
	z.report(c.problems, false)
	for _, file := range c.bases {
		if !slices.Contains(z.input, file) && !slices.Contains(z.others, file) {
			z.others = append(z.others, file)
		}
	}
	if len(c.problems) > 0 {
		return z.buildIncluded(ctx, k)
	}

	result := &build{folder: k.folder, patches: c.patches}
	if c.mayChangeCRDs() {
		if result.crds, err = z.runKustomize(k, c.texts); err != nil {
			// The cause may be what was left out, which is no fault of the kustomization.
			z.report([]*manifest.Problem{k.cannotBuild(k.position(nil), err)}, len(c.leftOut) > 0)
			return z.buildIncluded(ctx, k)
		}
	}
	for _, file := range c.bases {
		z.builds[file] = append(z.builds[file], result)
		file.Renames = file.Renames || slices.ContainsFunc(result.crds, func(crd builtCRD) bool { return crd.isRenamed })
	}
	for _, p := range c.patches {
		z.applied.Insert(p.file)
	}
	return nil
}

func (z *kustomized) buildIncluded(ctx context.Context, k *kustomization) error {
	for _, included := range k.includes {
		if err := z.build(ctx, included); err != nil {
			return err
		}
	}
	return nil
}

// report adds each problem once. It is an error if it is one in any build.
func (z *kustomized) report(problems []*manifest.Problem, tolerated bool) {
	for _, problem := range problems {
		if slices.Contains(z.problems, problem) {
			problem.Tolerated = problem.Tolerated && tolerated
			continue
		}
		problem.Tolerated = tolerated
		z.problems = append(z.problems, problem)
	}
}

// hasCRDsBelow finds the CRDs that a broken kustomization may be meant for.
func (z *kustomized) hasCRDsBelow(k *kustomization) bool {
	return slices.ContainsFunc(z.input, func(file *manifest.File) bool {
		if !isBelow(filepath.Dir(k.file.Name), file.Name) {
			return false
		}
		text, err := file.Text()
		return err != nil || mentionsCRD(text)
	})
}

// revised returns the documents of a file with its CRDs as they are built, and with no patch that passes for a CRD.
func (z *kustomized) revised(file *manifest.File, documents []*manifest.Document) (revised []*manifest.Document) {
	for _, document := range documents {
		switch {
		case !document.IsCRD():
		case z.builds[file] != nil:
			revised = append(revised, document.Variants(variantsOf(document, z.builds[file]))...)
			continue
		case z.resources.Has(file):
		case z.applied.Has(file):
			continue
		case z.patches.Has(file), looksLikePatch(document) && isNearKustomization(file):
			document.Kind = patchKind
		}
		revised = append(revised, document)
	}
	return revised
}
