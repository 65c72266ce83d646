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
	"os"
	"strings"
	"sync"
	"unicode/utf8"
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
	// InFolder is set if the user named a folder above the file, and not the file itself.
	InFolder bool
	// Revise, if it is set, changes what each part is decoded to. It is called from several goroutines.
	Revise func(*Decoded)
	// Renames is set if Revise may give a CRD a name that the text does not have.
	Renames bool

	// relocate is nil unless the text is derived from that of the named file.
	relocate func(Position) Position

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
	var raw strings.Builder
	raw.Grow(int(size))
	buffer := make([]byte, min(max(size/8, 512), 64<<10))
	if _, err := io.CopyBuffer(&raw, io.LimitReader(from, MaxFileBytes+1), buffer); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	unified := raw.String()
	if !utf8.ValidString(unified) || strings.HasPrefix(unified, "\uFEFF") {
		unified, _, _ = transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), unified)
	}
	if max(raw.Len(), len(unified)) > MaxFileBytes {
		return nil, fileTooLarge(name)
	}
	// kubectl ends the last line too, which shows in a block scalar.
	if !strings.HasSuffix(unified, "\n") {
		unified += "\n"
	}
	for _, lineEnd := range []string{"\r\r\n", "\r\n", "\r"} {
		unified = strings.ReplaceAll(unified, lineEnd, "\n")
	}
	return &content{unified}, nil
}

func fileTooLarge(name string) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB; split it into several files", name, MaxFileBytes>>20)
}
