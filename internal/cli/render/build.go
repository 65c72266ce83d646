package render

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
)

// build is what kustomize makes of one kustomization.
type build struct {
	folder  string
	patches []*patch
	crds    []builtCRD
}

type builtCRD struct {
	name, kind string
	json       []byte
	// isRenamed is set if no resource has that name.
	isRenamed bool
}

// offlineFiles gives kustomize the offline copy of each kustomization, and other files as crdguard reads them.
type offlineFiles struct {
	filesys.FileSystem
	repository *repository
}

func (o offlineFiles) ReadFile(name string) ([]byte, error) {
	file, err := o.repository.open(name)
	if err != nil {
		return nil, err
	}
	if isKustomizationName(name) {
		k := o.repository.kustomizations[filepath.Dir(name)]
		if k == nil {
			return nil, fmt.Errorf("%s is not among the resources and components", name)
		}
		return json.Marshal(k.offline)
	}
	// kustomize has no limits of its own.
	if _, err := file.Origins(); err != nil {
		return nil, err
	}
	content, err := file.Text()
	return []byte(content), err
}

// runKustomize returns the CRDs of a kustomization. sources are the texts that they come from.
func (r *repository) runKustomize(k *kustomization, sources []string) (crds []builtCRD, err error) {
	// The library panics on some malformed resources.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize failed: %v", cause)
		}
	}()
	// The default options allow no plugin and no Helm.
	options := krusty.MakeDefaultOptions()
	// Many repositories are built with --load-restrictor=LoadRestrictionsNone.
	options.LoadRestrictions = types.LoadRestrictionsNone
	resources, err := krusty.MakeKustomizer(options).Run(offlineFiles{filesys.MakeFsOnDisk(), r}, k.folder)
	if err != nil {
		return nil, err
	}
	for _, resource := range resources.Resources() {
		if resource.GetKind() != manifest.CRDKind {
			continue
		}
		crd := builtCRD{name: resource.GetName()}
		crd.kind, _ = resource.GetString("spec.names.kind") // The review reports a CRD that has none.
		crd.isRenamed = !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, crd.name) })
		if crd.json, err = resource.MarshalJSON(); err != nil {
			return nil, fmt.Errorf("%s: %w", crd.name, err)
		}
		crds = append(crds, crd)
	}
	return crds, nil
}

// resultsFor returns what the build makes of a CRD. A nil stands for the CRD as it is written, which is also the
// result for one that the build deletes, so that it is still reviewed.
func (b *build) resultsFor(base *manifest.Document) (objects []map[string]any) {
	for _, crd := range b.crds {
		if crd.name != base.Text("metadata", "name") && (!crd.isRenamed || crd.kind != base.Text("spec", "names", "kind")) {
			continue
		}
		var object map[string]any
		_ = kjson.UnmarshalCaseSensitivePreserveInts(crd.json, &object) // It was encoded from a map.
		if jsonvalue.Equal(object, base.Object) {
			object = nil
		}
		objects = append(objects, object)
	}
	if objects == nil {
		return []map[string]any{nil}
	}
	return objects
}

// variantsOf returns each different CRD that the builds make of one.
func variantsOf(base *manifest.Document, builds []*build) (variants []*manifest.Variant) {
	for _, b := range builds {
		for _, object := range b.resultsFor(base) {
			same := slices.IndexFunc(variants, func(v *manifest.Variant) bool { return jsonvalue.Equal(v.Object, object) })
			if same >= 0 {
				variants[same].Kustomizations = append(variants[same].Kustomizations, b.folder)
				continue
			}
			variant := &manifest.Variant{Kustomizations: []string{b.folder}, Object: object}
			for _, p := range b.patches {
				variant.Writes = append(variant.Writes, p.writes(base.Text("metadata", "name"))...)
			}
			variants = append(variants, variant)
		}
	}
	return variants
}
