// Package gosource finds the Go types and kubebuilder markers that a CRD was generated from, and edits the markers.
//
// It only parses, so it needs no Go toolchain and no downloaded modules, and works on code that does not build.
package gosource

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"
)

// Tree is the Go code in a folder. It parses a package when that is first needed, and is safe for concurrent use.
type Tree struct {
	// folders hold Go files. The shallowest come first.
	folders []string
	// modules has the folder of each module in the tree, and of the one around it, by the module's path.
	modules map[string]string

	mu       sync.Mutex
	packages map[string]*goPackage
	kinds    map[kindKey]*declaration
	// apiFolders have a file that names an API group.
	apiFolders func() []string
	err        error
}

type kindKey struct{ group, version, kind string }

// Open lists the Go code in a folder, but for tests, test data and vendored modules.
func Open(root string) (*Tree, error) {
	if info, err := os.Stat(root); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", root)
	}
	t := &Tree{modules: map[string]string{}, packages: map[string]*goPackage{}, kinds: map[kindKey]*declaration{}}
	t.apiFolders = sync.OnceValue(t.findAPIFolders)
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		folder := filepath.Join(root, filepath.FromSlash(path.Dir(name)))
		switch {
		case err != nil:
			return fmt.Errorf("in %s: %w", root, err)
		case entry.IsDir() && name != "." && isIgnoredFolder(entry.Name()):
			return fs.SkipDir
		case entry.Name() == "go.mod":
			t.addModule(folder)
		case isTypesFile(entry):
			t.folders = append(t.folders, folder)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(t.folders) == 0 {
		return nil, fmt.Errorf("found no Go file in %s", root)
	}
	depth := func(folder string) int { return strings.Count(folder, string(filepath.Separator)) }
	slices.SortFunc(t.folders, func(a, b string) int { return cmp.Or(cmp.Compare(depth(a), depth(b)), cmp.Compare(a, b)) })
	t.folders = slices.Compact(t.folders)
	return t, t.addEnclosingModule(root)
}

// Err returns the first failure to read or parse a package that was needed.
func (t *Tree) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

func isIgnoredFolder(name string) bool {
	return name == "vendor" || name == "testdata" || name == "node_modules" || name[0] == '.' || name[0] == '_'
}

// isTypesFile leaves out what the go command ignores, tests, and the methods that Kubernetes' generators write.
func isTypesFile(entry fs.DirEntry) bool {
	name := entry.Name()
	isOther := name[0] == '.' || name[0] == '_' || strings.HasSuffix(name, "_test.go") ||
		strings.HasPrefix(name, "zz_generated.deepcopy") || strings.HasPrefix(name, "zz_generated.conversion")
	return !entry.IsDir() && strings.HasSuffix(name, ".go") && !isOther
}

// addModule reports whether the folder is the top of a module.
func (t *Tree) addModule(folder string) bool {
	content, err := os.ReadFile(filepath.Join(folder, "go.mod"))
	if err != nil {
		return false
	}
	if module := modfile.ModulePath(content); module != "" && t.modules[module] == "" {
		t.modules[module] = folder
	}
	return true
}

// addEnclosingModule lets types lead out of the folder into the rest of their module.
func (t *Tree) addEnclosingModule(root string) error {
	absolute, err := filepath.Abs(root)
	if err != nil {
		return err
	}
	for folder := root; !t.addModule(folder) && absolute != filepath.Dir(absolute); {
		folder, absolute = filepath.Join(folder, ".."), filepath.Dir(absolute)
	}
	return nil
}

// folderOf returns the folder of an imported package, or nothing if that is not the author's.
func (t *Tree) folderOf(importPath string) string {
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		if top := t.modules[module]; top != "" {
			folder := filepath.Join(top, filepath.FromSlash(strings.TrimPrefix(importPath, module)))
			if _, err := os.Stat(folder); err == nil {
				return folder
			}
		}
	}
	return ""
}

func (t *Tree) findAPIFolders() (folders []string) {
	for _, folder := range t.folders {
		for _, content := range t.filesIn(folder) {
			if strings.Contains(content, "+groupName") {
				folders = append(folders, folder)
				break
			}
		}
	}
	return folders
}

// kind returns the type of a kind, or nil.
func (t *Tree) kind(key kindKey) *declaration {
	if found, searched := t.kinds[key]; searched {
		return found
	}
	// Nearly every API is in a folder with its version's name, which spares reading the others.
	named := slices.DeleteFunc(slices.Clone(t.folders), func(folder string) bool { return filepath.Base(folder) != key.version })
	found := t.kindIn(named, key)
	if found == nil {
		found = t.kindIn(t.apiFolders(), key)
	}
	if found == nil {
		// The package may leave its group to the generator's command line.
		found = t.kindIn(named, kindKey{version: key.version, kind: key.kind})
	}
	t.kinds[key] = found
	return found
}

func (t *Tree) kindIn(folders []string, key kindKey) *declaration {
	for _, folder := range folders {
		if !t.mentions(folder, key.kind) {
			continue
		}
		p := t.load(folder)
		if p.group == key.group && p.version == key.version && p.types[key.kind] != nil {
			return p.types[key.kind]
		}
	}
	return nil
}

// mentions is a quick test of whether a package may declare a type.
func (t *Tree) mentions(folder, name string) bool {
	if t.packages[folder] != nil {
		return true
	}
	for _, content := range t.filesIn(folder) {
		if strings.Contains(content, "type "+name+" ") || strings.Contains(content, "\t"+name+" ") {
			return true
		}
	}
	return false
}
