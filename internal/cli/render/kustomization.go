package render

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/text"
)

const maxCauseBytes = 600

// kustomization is one kustomization file, and what it names on this machine.
type kustomization struct {
	file   *manifest.File
	origin manifest.Origin
	// folder is absolute, and has no links.
	folder string
	// offline is what kustomize is given in place of the file.
	offline types.Kustomization

	includes  []*kustomization
	resources []*manifest.File
	patches   []*patch
	// problems are faults of the kustomization, and leftOut what it needs a network or another program for.
	problems, leftOut []*manifest.Problem
}

// repository loads each file and kustomization once, whichever way leads to it.
type repository struct {
	// files and kustomizations are keyed by realPath.
	files          map[string]*manifest.File
	kustomizations map[string]*kustomization
}

// realPath resolves links, as kustomize does before it follows a "..".
func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func isKustomizationName(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name))
}

// kustomizationIn returns the name of a folder's kustomization file, or "".
func kustomizationIn(folder string) string {
	for _, base := range konfig.RecognizedKustomizationFileNames() {
		name := filepath.Join(folder, base)
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			return name
		}
	}
	return ""
}

// open returns the file with that name, which need not be in the input.
func (r *repository) open(name string) (*manifest.File, error) {
	key, err := realPath(name)
	if err != nil || r.files[key] != nil {
		return r.files[key], err
	}
	if info, err := os.Stat(key); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, errors.New("it is no regular file"))
	}
	// A file named - is not standard input.
	if name == manifest.Stdin {
		name = key
	}
	found, err := manifest.Find([]string{name}, nil)
	if err != nil {
		return nil, err
	}
	found[0].InFolder = true
	r.files[key] = found[0]
	return found[0], nil
}

// load reads a kustomization file and those that it includes. It returns nil for another program's file of that name.
func (r *repository) load(name string) (*kustomization, error) {
	folder, err := realPath(filepath.Dir(name))
	if err != nil || r.kustomizations[folder] != nil {
		return r.kustomizations[folder], err
	}
	k := &kustomization{folder: folder}
	if k.file, err = r.open(name); err != nil {
		return nil, err
	}
	content, err := k.file.Text()
	if err != nil {
		return nil, err
	}
	if strings.Contains(content, "apiVersion: kustomize.toolkit.fluxcd.io/") && !strings.Contains(content, "kustomize.config.k8s.io/") {
		return nil, nil
	}
	r.kustomizations[folder] = k

	var written types.Kustomization
	origins, err := k.file.Origins()
	if err == nil {
		err = written.Unmarshal([]byte(content))
	}
	if err != nil {
		k.problems = append(k.problems, k.cannotBuild(manifest.Position{File: k.file.Name, Line: 1}, err))
	} else if len(origins) > 0 {
		k.origin = origins[0]
		r.resolve(k, &written)
	}
	return k, nil
}

// path returns the name of a file that the kustomization names, as the user would type it if there is such a way.
func (k *kustomization) path(entry string) string {
	if filepath.IsAbs(entry) {
		return entry
	}
	short, absolute := filepath.Join(filepath.Dir(k.file.Name), entry), filepath.Join(k.folder, entry)
	viaShort, _ := realPath(short)
	if viaAbsolute, _ := realPath(absolute); viaShort == viaAbsolute {
		return short
	}
	return absolute
}

// withIncluded returns the kustomization and all that it includes, each after what it includes.
func (k *kustomization) withIncluded() (all []*kustomization) {
	seen := map[*kustomization]bool{}
	var visit func(*kustomization)
	visit = func(next *kustomization) {
		if seen[next] {
			return
		}
		seen[next] = true
		for _, included := range next.includes {
			visit(included)
		}
		all = append(all, next)
	}
	visit(k)
	return all
}

func (k *kustomization) position(at fieldpath.Pointer) manifest.Position {
	positions, err := k.origin.Locate([]fieldpath.Pointer{at})
	if err != nil {
		return manifest.Position{File: k.file.Name, Line: 1}
	}
	return positions[0]
}

func (k *kustomization) cannotBuild(at manifest.Position, cause error) *manifest.Problem {
	// kustomize names files by absolute paths, which differ from one checkout to the next.
	relative := strings.NewReplacer(k.folder, ".", filepath.Dir(k.folder)+string(filepath.Separator), "../")
	return &manifest.Problem{
		Position: at, Tag: "kustomization",
		Message: "the kustomization cannot be built: " + text.Cut(relative.Replace(text.OneLine(cause.Error())), maxCauseBytes),
		Help:    "correct it; until then its patches are not applied to its CRDs",
	}
}

// refuse notes an entry that cannot be read.
func (k *kustomization) refuse(at fieldpath.Pointer, entry string, cause error) {
	if errors.Is(cause, fs.ErrNotExist) {
		cause = errors.New("there is no such file or folder")
	}
	problem := k.cannotBuild(k.position(at), fmt.Errorf("%s: %w", entry, cause))
	problem.Key = entry
	k.problems = append(k.problems, problem)
}

// leaveOut notes an entry that the build goes without.
func (k *kustomization) leaveOut(at fieldpath.Pointer, what string) {
	k.leftOut = append(k.leftOut, &manifest.Problem{
		Position: k.position(at), Tag: "left-out", Key: at[0], Tolerated: true,
		Message: "the CRDs are read without this " + what + ", since crdguard fetches nothing and runs no plugin for a kustomization",
		Help:    "if it adds or changes a CRD, give crdguard the output of kustomize build, as -",
	})
}

// mayChangeCRDs spares the build of a kustomization that only lists CRDs, or only changes other kinds.
func (k *kustomization) mayChangeCRDs(hasConversionWebhook bool) bool {
	o := &k.offline
	movesServices := o.Namespace != "" || o.NamePrefix != "" || o.NameSuffix != ""
	return len(o.Transformers)+len(o.Replacements)+len(o.CommonAnnotations) > 0 ||
		movesServices && hasConversionWebhook ||
		slices.ContainsFunc(k.patches, (*patch).mayBeForCRDs)
}
