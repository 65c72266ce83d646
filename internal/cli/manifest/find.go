package manifest

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Find returns the files at the given paths, in order and each once. It searches folders for .yaml, .yml
// and .json files.
func Find(paths []string, stdin io.Reader) ([]*File, error) {
	var files []*File
	seen := map[string]bool{}
	add := func(name string, info fs.FileInfo, inFolder bool) error {
		key, err := filepath.Abs(name)
		if err != nil || seen[key] {
			return err
		}
		seen[key] = true
		file := &File{Name: name, InFolder: inFolder, order: len(files)}
		files = append(files, file)
		switch {
		case info == nil:
			file.pinned, err = read(name, stdin, 0)
		case !info.Mode().IsRegular():
			file.pinned, err = readFile(name, 0)
		default:
			file.size = info.Size()
		}
		return err
	}
	for _, path := range paths {
		if err := visitPath(path, add); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// visitPath calls visit for each file at path, with nil info for standard input.
func visitPath(path string, visit func(name string, info fs.FileInfo, inFolder bool) error) error {
	if path == Stdin {
		return visit(path, nil, false)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return visit(path, info, false)
	}
	return walk(path, func(name string) error {
		if !isManifestName(filepath.Base(name)) {
			return nil
		}
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		return visit(name, info, true)
	})
}

// walk visits all that is below a folder and is no folder itself, links included.
func walk(folder string, visit func(name string) error) error {
	// The trailing separator makes the walk enter a folder that is named through a link.
	root := folder + string(filepath.Separator)
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == root:
			return err
		case entry.IsDir() && isMachinery(entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		return visit(name)
	})
}

// FolderContents sorts what is below a folder by what Find does with it.
type FolderContents struct {
	// Found are the files that Find returns.
	Found []string
	// OtherFiles and FolderLinks are passed over. They leave out what tools keep in a folder, such as .gitkeep.
	OtherFiles, FolderLinks []string
}

// Survey returns the contents of the folder at path, which are empty if it is no folder.
func Survey(path string) (contents FolderContents, _ error) {
	if path == Stdin {
		return contents, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return contents, err
	}
	err := walk(path, func(name string) error {
		base := filepath.Base(name)
		if strings.HasPrefix(base, ".") && !hasManifestExtension(base) {
			return nil
		}
		// A link that leads nowhere counts among the other files.
		info, err := os.Stat(name)
		switch {
		case err == nil && info.IsDir():
			contents.FolderLinks = append(contents.FolderLinks, name)
		case err == nil && info.Mode().IsRegular() && isManifestName(base):
			contents.Found = append(contents.Found, name)
		default:
			contents.OtherFiles = append(contents.OtherFiles, name)
		}
		return nil
	})
	return contents, err
}

// isMachinery reports whether a folder belongs to a tool. The kubelet keeps a mount's real files in "..data".
func isMachinery(folder string) bool {
	return folder == ".git" || folder == "node_modules" || strings.HasPrefix(folder, "..")
}

// isManifestName leaves out hidden files, which include editors' locks and macOS's "._" companions.
func isManifestName(name string) bool {
	return name[0] != '.' && hasManifestExtension(name)
}

func hasManifestExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}
