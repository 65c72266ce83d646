package fix

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/crdguard/crdguard/internal/core/text"
)

// File is a file whose text is being edited.
type File struct {
	Name string
	// Before is the text as it was read, without a byte-order mark. After is the text to write.
	Before, After string

	content  []byte
	mark     string
	encoding encoding.Encoding
}

var byteOrderMarks = map[string]encoding.Encoding{
	"\xef\xbb\xbf": encoding.Nop,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

func readFile(name string) (*File, error) {
	if info, err := os.Stat(name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	f := &File{Name: name, content: content, encoding: encoding.Nop}
	for mark, each := range byteOrderMarks {
		if bytes.HasPrefix(content, []byte(mark)) {
			f.mark, f.encoding = mark, each
		}
	}
	if f.Before, err = f.encoding.NewDecoder().String(string(content[len(f.mark):])); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if again, err := f.encode(f.Before); err != nil || again != string(content) {
		return nil, fmt.Errorf("%s is not valid UTF-16", name)
	}
	f.After = f.Before
	return f, nil
}

func (f *File) encode(text string) (string, error) {
	encoded, err := f.encoding.NewEncoder().String(text)
	return f.mark + encoded, err
}

// Diff returns the edits as a unified diff. Characters that a terminal would obey are escaped, but for tabs and line ends.
func (f *File) Diff() string {
	name := text.Printable(filepath.ToSlash(f.Name))
	var out strings.Builder
	for line := range strings.Lines(udiff.Unified(name, name, f.Before, f.After)) {
		content := strings.TrimRight(line, "\r\n")
		cells := strings.Split(content, "\t")
		for i := range cells {
			cells[i] = text.Printable(cells[i])
		}
		out.WriteString(strings.Join(cells, "\t") + line[len(content):])
	}
	return out.String()
}

// Write replaces the file in one step, unless it has changed since it was read. It keeps its mode, and symbolic links to it.
func (f *File) Write() (err error) {
	content, err := f.encode(f.After)
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(f.Name)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	replacement, err := os.CreateTemp(filepath.Dir(target), ".crdguard-*")
	if err != nil {
		return fmt.Errorf("write %s: %w", f.Name, err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.Remove(replacement.Name()))
		}
	}()
	_, err = replacement.WriteString(content)
	keepOwner(replacement, info)
	if err := errors.Join(err, replacement.Chmod(info.Mode()), replacement.Sync(), replacement.Close()); err != nil {
		return fmt.Errorf("write %s: %w", f.Name, err)
	}
	if current, err := os.ReadFile(target); err != nil {
		return err
	} else if !bytes.Equal(current, f.content) {
		return fmt.Errorf("%s changed while it was being fixed, and is left as it is", f.Name)
	}
	return os.Rename(replacement.Name(), target)
}
