package manifest

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Derived returns an input whose text was made from the named file. relocate takes a place in the text to one in that file.
func Derived(name, text string, relocate func(Position) Position) *File {
	return &File{Name: name, InFolder: true, pinned: &content{text}, relocate: relocate}
}

// noText is a comment, since a file with only blank lines has no part.
const noText = "#\n"

// Holding returns an input with nothing but a problem, which each command then reports as it does those of a text.
func Holding(problem *Problem) *File {
	file := Derived(problem.File, noText, func(Position) Position { return problem.Position })
	file.Revise = func(decoded *Decoded) {
		decoded.Shape, decoded.Problems = Manifest, []*Problem{problem}
	}
	return file
}

// HoldsProblem reports whether the file is from Holding.
func (f *File) HoldsProblem() bool { return f.relocate != nil && f.pinned.text == noText }

// Reorder makes Origin.Compare follow the order of the files.
func Reorder(files []*File) {
	for i, file := range files {
		file.order = i
	}
}

// Text returns the file's text, as UTF-8 with Unix line ends.
func (f *File) Text() (string, error) {
	loaded, err := f.load()
	if err != nil {
		return "", err
	}
	return loaded.text, nil
}

// Origins returns the origin of each part of the file, whatever it holds. It fails if one is past a limit, so that
// the text is safe to hand to another parser.
func (f *File) Origins() ([]Origin, error) {
	text, err := f.Text()
	if err != nil {
		return nil, err
	}
	parts := f.parts(text)
	if len(parts) > MaxDocuments {
		return nil, fmt.Errorf("%s has more than the limit of %d documents", f.Name, MaxDocuments)
	}
	origins := make([]Origin, len(parts))
	for i, part := range parts {
		tooLarge := oversized(text[part.start:part.end])
		if tooLarge == nil && part.syntax != jsonSyntax {
			tooLarge = oversizedAliases(text[part.start:part.end])
		}
		if tooLarge != nil {
			return nil, errors.New(f.Name + ": " + tooLarge.message)
		}
		origins[i] = Origin{part: part}
	}
	return origins, nil
}

// Values returns what is written at the origin, or nil if that does not parse.
func (o Origin) Values() (any, error) {
	source, err := o.source()
	if err != nil {
		return nil, err
	}
	values, _ := o.item.Get(source.values())
	return values, nil
}

// Embedded returns as an input the text that the document holds in the string at a pointer.
// Places in it are exact if the string is a literal block, and else the string's own.
func (o Origin) Embedded(at fieldpath.Pointer, text string) *File {
	host := sync.OnceValues(o.source)
	lines := sync.OnceValue(func() []string { return strings.Split(text, "\n") })
	file := Derived(o.File(), text, func(within Position) Position {
		source, err := host()
		if err != nil {
			return o.part.Position()
		}
		node := source.find(o.item.Key(at...)).value
		line := node.Line + within.Line
		if node.Style != yaml.LiteralStyle || line > len(source.lines()) {
			return source.position(node.Line, node.Column)
		}
		if within.Column == 0 {
			return source.position(line, 0)
		}
		indent := len(source.lines()[line-1]) - len(lines()[within.Line-1])
		return source.position(line, within.Column+indent)
	})
	file.order = o.part.file.order
	return file
}

// IsDerived reports whether the document's values are not those in its file: it was patched, rendered, or held in a string.
func (o Origin) IsDerived() bool { return o.isPatched() || o.part.file.relocate != nil }

// Start returns the place of the file's first line.
func (f *File) Start() Position { return f.place(Position{File: f.Name, Line: 1}) }

func (f *File) place(position Position) Position {
	if f.relocate == nil {
		return position
	}
	return f.relocate(position)
}
