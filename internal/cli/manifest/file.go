// Package manifest reads Kubernetes manifests from files as kubectl does, and finds places in them.
//
// A File is split into Parts, which are decoded independently and in parallel into Documents. Text is not
// kept: a Part and an Origin only remember where it is, so memory does not grow with the number of files.
package manifest

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"weak"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is one input.
type File struct {
	// Name is the path as the user would type it, or "-".
	Name string

	order int
	size  int64

	mu sync.Mutex
	// pinned is the content of an input that can be read only once, such as a pipe.
	pinned *content
	// cached spares a second read for as long as memory is not needed for something else.
	cached weak.Pointer[content]
	// digest tells whether a later read saw the same text as the first.
	digest uint64
}

type content struct{ text string }

var digestSeed = maphash.MakeSeed()

// Find returns the files at the given paths, in order and each once. It searches folders for .yaml, .yml
// and .json files.
func Find(paths []string, stdin io.Reader) ([]*File, error) {
	var files []*File
	seen := map[string]bool{}
	add := func(name string, info fs.FileInfo) error {
		key, err := filepath.Abs(name)
		if err != nil || seen[key] {
			return err
		}
		seen[key] = true
		file := &File{Name: name, order: len(files)}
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
func visitPath(path string, visit func(string, fs.FileInfo) error) error {
	if path == Stdin {
		return visit(path, nil)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return visit(path, info)
	}
	// The trailing separator makes the walk enter a folder that is named through a link.
	root := path + string(filepath.Separator)
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == root:
			return err
		case entry.IsDir() && isMachinery(entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || !isManifestName(entry.Name()):
			return nil
		}
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		return visit(name, info)
	})
}

// isMachinery reports whether a folder belongs to a tool. The kubelet keeps a mount's real files in "..data".
func isMachinery(folder string) bool {
	return folder == ".git" || folder == "node_modules" || strings.HasPrefix(folder, "..")
}

// isManifestName leaves out hidden files, which include editors' locks and macOS's "._" companions.
func isManifestName(name string) bool {
	return name[0] != '.' && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func (f *File) load() (*content, error) {
	if f.pinned != nil {
		return f.pinned, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if cached := f.cached.Value(); cached != nil {
		return cached, nil
	}
	loaded, err := readFile(f.Name, f.size)
	if err != nil {
		return nil, err
	}
	digest := maphash.String(digestSeed, loaded.text)
	if f.digest != 0 && f.digest != digest {
		return nil, fmt.Errorf("%s changed while it was being read", f.Name)
	}
	f.cached, f.digest = weak.Make(loaded), digest
	return loaded, nil
}

// ReadText returns a file's text, decoded as a manifest's would be.
func ReadText(name string) (string, error) {
	loaded, err := readFile(name, 0)
	if err != nil {
		return "", err
	}
	return loaded.text, nil
}

func readFile(name string, size int64) (_ *content, err error) {
	if size > MaxFileBytes {
		return nil, fileTooLarge(name)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	return read(name, file, size)
}

func read(name string, from io.Reader, size int64) (*content, error) {
	var text strings.Builder
	text.Grow(int(size) + 1)
	decoded := transform.NewReader(from, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	if _, err := io.CopyBuffer(&text, io.LimitReader(decoded, MaxFileBytes+1), make([]byte, 4096)); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if text.Len() > MaxFileBytes {
		return nil, fileTooLarge(name)
	}
	// kubectl ends the last line too, which shows in a block scalar.
	if !strings.HasSuffix(text.String(), "\n") {
		text.WriteByte('\n')
	}
	unified := text.String()
	for _, lineEnd := range []string{"\r\r\n", "\r\n", "\r"} {
		unified = strings.ReplaceAll(unified, lineEnd, "\n")
	}
	return &content{unified}, nil
}

func fileTooLarge(name string) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB; split it into several files", name, MaxFileBytes>>20)
}
