package render

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// remote matches all that kustomize would fetch or clone: a URL, user@host, or a path on GitHub.
var remote = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(https?:|ssh:|file:|git::|[a-z][a-z0-9-]*@|github\.com[/:])`)
})

// resolve fills in the kustomization from what is written in its file.
//
// kustomize has no option against the network, so it gets a copy with only the fields below, and in them only
// local files. The copy has no deprecated field either, for which the library would write to standard error.
//
//nolint:staticcheck // Repositories use the deprecated fields too.
func (r *repository) resolve(k *kustomization, written *types.Kustomization) {
	k.offline = types.Kustomization{
		TypeMeta: written.TypeMeta,
		// With this, a kustomization of which nothing else is left is not refused as empty.
		MetaData:  &types.ObjectMeta{Name: "offline"},
		Namespace: written.Namespace, NamePrefix: written.NamePrefix, NameSuffix: written.NameSuffix,
		Labels: written.Labels, CommonAnnotations: written.CommonAnnotations,
		Images: written.Images, Replicas: written.Replicas, GeneratorOptions: written.GeneratorOptions,
		Resources:  slices.Concat(r.include(k, "resources", written.Resources), r.include(k, "bases", written.Bases)),
		Components: r.include(k, "components", written.Components),
	}
	if written.CommonLabels != nil {
		k.offline.Labels = append(k.offline.Labels, types.Label{Pairs: written.CommonLabels, IncludeSelectors: true})
	}
	r.resolvePatches(k, written)
	r.resolveTransformers(k, written.Transformers)
	k.resolveGenerators(written)

	for i, entry := range written.Configurations {
		if r.local(k, fieldpath.Pointer{"configurations"}.Index(i), entry) != nil {
			k.offline.Configurations = append(k.offline.Configurations, entry)
		}
	}
	for i, replacement := range written.Replacements {
		if replacement.Path == "" || r.local(k, fieldpath.Pointer{"replacements"}.Index(i), replacement.Path) != nil {
			k.offline.Replacements = append(k.offline.Replacements, replacement)
		}
	}
	if path, isSet := written.OpenAPI["path"]; isSet && r.local(k, fieldpath.Pointer{"openapi", "path"}, path) != nil {
		k.offline.OpenAPI = written.OpenAPI
	}
	for i := range written.Generators {
		k.leaveOut(fieldpath.Pointer{"generators"}.Index(i), "generator")
	}
	for i := range written.HelmCharts {
		k.leaveOut(fieldpath.Pointer{"helmCharts"}.Index(i), "chart")
	}
	for i := range written.HelmChartInflationGenerator {
		k.leaveOut(fieldpath.Pointer{"helmChartInflationGenerator"}.Index(i), "chart")
	}
}

// local returns the file that an entry names, or notes why there is none.
func (r *repository) local(k *kustomization, at fieldpath.Pointer, entry string) *manifest.File {
	if remote().MatchString(entry) {
		k.leaveOut(at, "remote resource")
		return nil
	}
	file, err := r.open(k.path(entry))
	if err != nil {
		k.refuse(at, entry, err)
		return nil
	}
	return file
}

// include follows a list of files and folders, and returns those that are local.
func (r *repository) include(k *kustomization, field string, entries []string) (kept []string) {
	for i, entry := range entries {
		at := fieldpath.Pointer{field}.Index(i)
		if info, err := os.Stat(k.path(entry)); err != nil || !info.IsDir() || remote().MatchString(entry) {
			if file := r.local(k, at, entry); file != nil {
				k.resources, kept = append(k.resources, file), append(kept, entry)
			}
			continue
		}
		included, err := r.loadFolder(k.path(entry))
		if err != nil {
			k.refuse(at, entry, err)
			continue
		}
		k.includes, kept = append(k.includes, included), append(kept, entry)
	}
	return kept
}

func (r *repository) loadFolder(folder string) (*kustomization, error) {
	if name := kustomizationIn(folder); name != "" {
		if k, err := r.load(name); k != nil || err != nil {
			return k, err
		}
	}
	return nil, errors.New("the folder has no kustomization")
}

// resolveTransformers keeps kustomize's own transformers, unless they name a remote file.
func (r *repository) resolveTransformers(k *kustomization, entries []string) {
	for i, entry := range entries {
		at := fieldpath.Pointer{"transformers"}.Index(i)
		file := k.origin.Embedded(at, entry)
		if !isInline(entry) {
			if info, err := os.Stat(k.path(entry)); err == nil && info.IsDir() {
				k.leaveOut(at, "folder of transformers")
				continue
			}
			if file = r.local(k, at, entry); file == nil {
				continue
			}
		}
		switch documents, err := documentsOf(file); {
		case err != nil:
			k.refuse(at, entry, err)
		case len(documents) == 0 || slices.ContainsFunc(documents, needsMoreThanKustomize):
			k.leaveOut(at, "transformer")
		default:
			for _, transformer := range documents {
				r.addTransformer(k, at, transformer)
			}
		}
	}
}

// addTransformer hands on the values that were checked, and not a text that kustomize might read differently.
func (r *repository) addTransformer(k *kustomization, at fieldpath.Pointer, transformer document) {
	inline, err := json.Marshal(transformer.values)
	var entry types.Patch
	if err == nil && transformer.text("kind") == "PatchTransformer" {
		err = json.Unmarshal(inline, &entry)
	}
	if err != nil {
		k.refuse(at, "the transformer", err)
		return
	}
	k.offline.Transformers = append(k.offline.Transformers, string(inline))
	if entry.Path != "" {
		k.readPatch(at, r.local(k, at, entry.Path), entry.Target)
	} else if entry.Patch != "" {
		k.readPatch(at, transformer.origin.Embedded(fieldpath.Pointer{"patch"}, entry.Patch), entry.Target)
	}
}

func needsMoreThanKustomize(transformer document) bool {
	isOwn := transformer.text("apiVersion") == konfig.BuiltinPluginApiVersion && strings.HasSuffix(transformer.text("kind"), "Transformer")
	return !isOwn || namesRemoteFile(transformer.values, false)
}

// namesRemoteFile looks below the keys in which kustomize's transformers name files: path, paths and targetFilePath.
func namesRemoteFile(value any, isPath bool) bool {
	switch value := value.(type) {
	case string:
		return isPath && remote().MatchString(value)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return namesRemoteFile(item, isPath) })
	case map[string]any:
		for key, field := range value {
			if namesRemoteFile(field, strings.Contains(strings.ToLower(key), "path")) {
				return true
			}
		}
	}
	return false
}

// isInline tells YAML from a path, in the fields that take either.
func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

// resolveGenerators keeps ConfigMaps and Secrets, which patches and replacements may name. It drops the sources that
// are not here, as those of a Secret seldom are in a checkout.
func (k *kustomization) resolveGenerators(written *types.Kustomization) {
	isAbsent := func(source string) bool {
		if _, path, hasKey := strings.Cut(source, "="); hasKey && !remote().MatchString(source) {
			source = path
		}
		_, err := os.Stat(k.path(source))
		return err != nil || remote().MatchString(source)
	}
	keepPresent := func(sources *types.KvPairSources) {
		if sources.EnvSource != "" {
			sources.EnvSources, sources.EnvSource = append(sources.EnvSources, sources.EnvSource), ""
		}
		sources.EnvSources = slices.DeleteFunc(sources.EnvSources, isAbsent)
		sources.FileSources = slices.DeleteFunc(sources.FileSources, isAbsent)
	}
	k.offline.ConfigMapGenerator, k.offline.SecretGenerator = written.ConfigMapGenerator, written.SecretGenerator
	for i := range k.offline.ConfigMapGenerator {
		keepPresent(&k.offline.ConfigMapGenerator[i].KvPairSources)
	}
	for i := range k.offline.SecretGenerator {
		keepPresent(&k.offline.SecretGenerator[i].KvPairSources)
	}
}
