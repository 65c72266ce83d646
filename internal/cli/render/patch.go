package render

import (
	"path/filepath"
	"regexp"
	"slices"

	"github.com/go-openapi/jsonpointer"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// patchKind is what the report calls a patch of a CRD that no build has applied, among the skipped objects.
var patchKind = runtimeschema.GroupVersionKind{Group: "kustomize.config.k8s.io", Kind: "UnappliedPatch"}

// document is one YAML document of any shape.
type document struct {
	origin manifest.Origin
	values any
}

func (d document) text(at ...string) string { return textAt(d.values, at...) }

func textAt(values any, at ...string) string {
	value, _ := fieldpath.Pointer(at).Get(values)
	text, _ := value.(string)
	return text
}

// documentsOf leaves out the documents that are empty or do not parse.
func documentsOf(file *manifest.File) (documents []document, _ error) {
	origins, err := file.Origins()
	if err != nil {
		return nil, err
	}
	for _, origin := range origins {
		values, err := origin.Values()
		if err != nil {
			return nil, err
		}
		if values != nil {
			documents = append(documents, document{origin, values})
		}
	}
	return documents, nil
}

// patch is one entry of a kustomization: merge patches, or a list of JSON operations. kustomize applies it, and
// this is for telling which file a value came from.
type patch struct {
	file      *manifest.File
	target    *types.Selector
	documents []document
}

// resolvePatches puts the three fields of patches into one, in the order in which kustomize applies them.
//
//nolint:staticcheck // Repositories use the deprecated fields too.
func (r *repository) resolvePatches(k *kustomization, written *types.Kustomization) {
	for i, entry := range written.PatchesStrategicMerge {
		merge := types.Patch{Path: string(entry)}
		if isInline(merge.Path) {
			merge = types.Patch{Patch: string(entry)}
		}
		r.addPatch(k, fieldpath.Pointer{"patchesStrategicMerge"}.Index(i), merge)
	}
	for i, entry := range written.Patches {
		r.addPatch(k, fieldpath.Pointer{"patches"}.Index(i), entry)
	}
	for i, entry := range written.PatchesJson6902 {
		r.addPatch(k, fieldpath.Pointer{"patchesJson6902"}.Index(i), entry)
	}
}

func (r *repository) addPatch(k *kustomization, at fieldpath.Pointer, entry types.Patch) {
	var file *manifest.File
	switch {
	case entry.Path != "":
		file = r.local(k, at, entry.Path)
	case at[0] == "patchesStrategicMerge":
		file = k.origin.Embedded(at, entry.Patch)
	default:
		file = k.origin.Embedded(at.Key("patch"), entry.Patch)
	}
	if k.readPatch(at, file, entry.Target) {
		k.offline.Patches = append(k.offline.Patches, entry)
	}
}

// readPatch adds to the kustomization's patches, and reports whether it could. The file may be nil.
func (k *kustomization) readPatch(at fieldpath.Pointer, file *manifest.File, target *types.Selector) bool {
	if file == nil {
		return false
	}
	documents, err := documentsOf(file)
	if err != nil {
		k.refuse(at, "the patch", err)
		return false
	}
	k.patches = append(k.patches, &patch{file, target, documents})
	return true
}

// selects reports whether a field of a target, which is a regular expression, could select the value.
func selects(expression, value string) bool {
	matches, err := regexp.MatchString("^(?:"+expression+")$", value)
	return expression == "" || matches || err != nil
}

func (p *patch) mayBeForCRDs() bool {
	if p.target != nil {
		return selects(p.target.Kind, manifest.CRDKind)
	}
	content, err := p.file.Text()
	return err != nil || mentionsCRD(content)
}

// writes returns what the patch writes to the named CRD, if it may be for that one.
func (p *patch) writes(name string) (writes []manifest.Write) {
	if !p.mayBeForCRDs() || p.target != nil && !selects(p.target.Name, name) {
		return nil
	}
	for _, d := range p.documents {
		operations, isJSONPatch := d.values.([]any)
		if !isJSONPatch && (p.target != nil || d.text("metadata", "name") == name) {
			writes = append(writes, manifest.Write{Value: d.values, Patch: d.origin})
		}
		for i, operation := range operations {
			path, err := jsonpointer.New(textAt(operation, "path"))
			if err != nil || textAt(operation, "op") == "test" {
				continue
			}
			write := manifest.Write{At: path.DecodedTokens(), Patch: d.origin, From: fieldpath.Pointer{}.Index(i)}
			if value, hasValue := (fieldpath.Pointer{"value"}).Get(operation); hasValue {
				write.Value, write.From = value, write.From.Key("value")
			}
			writes = append(writes, write)
		}
	}
	return writes
}

// looksLikePatch tells a patch from a CRD with a mistake: it lacks several of the fields that every CRD has.
func looksLikePatch(crd *manifest.Document) bool {
	required := []fieldpath.Pointer{{"spec", "group"}, {"spec", "names", "kind"}, {"spec", "scope"}, {"spec", "versions"}}
	missing := slices.DeleteFunc(required, func(field fieldpath.Pointer) bool {
		_, exists := field.Get(crd.Object)
		return exists
	})
	return len(missing) > 2
}

// isNearKustomization looks in the file's folder and the two above it, which need not be in the input.
func isNearKustomization(file *manifest.File) bool {
	folder := filepath.Dir(file.Name)
	return slices.ContainsFunc([]string{".", "..", "../.."}, func(up string) bool {
		return kustomizationIn(filepath.Join(folder, up)) != ""
	})
}
