package manifest

import (
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// maxExcerptBytes keeps minified files out of reports.
const maxExcerptBytes = 4096

// Position is a place in a file. Lines and columns count from 1, and columns count characters.
// Column is 0 when only the line is known.
type Position struct {
	File         string
	Line, Column int
	// Excerpt is the text of the line, if it is fit to show.
	Excerpt string
}

// Locate returns the position of each pointer in the document, or of the nearest value that exists.
func (o Origin) Locate(pointers []fieldpath.Pointer) ([]Position, error) {
	if o.isPatched() {
		return o.locatePatched(pointers)
	}
	source, err := o.source()
	if err != nil {
		return nil, err
	}
	// The items of a List share the whole tree, and an alias can lead into any block.
	if o.list == nil && o.part.syntax == yamlSyntax && !mayHaveAlias(source.text) {
		if root, err := treeOfYAML(withoutOtherBlocks(source.text, pointers)); err == nil {
			source.tree = func() *yaml.Node { return root }
		}
	}
	positions := make([]Position, len(pointers))
	for i, pointer := range pointers {
		positions[i] = source.locate(o.item.Key(pointer...))
	}
	return positions, nil
}

// source is a part's text, and what is worked out from it on first use. Most documents have no finding,
// and never need a syntax tree.
type source struct {
	part  Part
	text  string
	tree  func() *yaml.Node
	lines func() []string
	// values are those of the whole part. They are shared, and must not be changed.
	values func() any

	mu     sync.Mutex
	finder finder
}

func (p Part) source() (*source, error) {
	text, err := p.text()
	if err != nil {
		return nil, err
	}
	return &source{
		part: p, text: text, finder: finder{},
		tree: sync.OnceValue(func() *yaml.Node { return placesOf(text, p.syntax) }),
		lines: sync.OnceValue(func() []string {
			// A document with more lines is refused at its first.
			count := min(strings.Count(text, "\n"), MaxEntries)
			return strings.SplitN(strings.TrimSuffix(text, "\n"), "\n", count+1)
		}),
		values: sync.OnceValue(func() any {
			values, _ := new(jsonValues).convert(parse(text, p.syntax).value) // Decode has reported any fault.
			return values
		}),
	}, nil
}

func (s *source) locate(pointer fieldpath.Pointer) Position {
	node := s.find(pointer).place()
	return s.position(node.Line, node.Column)
}

func (s *source) find(pointer fieldpath.Pointer) entry {
	root := s.tree()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.finder.find(root, pointer)
}

var secretKind = lazily(`kind["']?\s*:\s*["']?Secret\b`)

// mayHoldSecret reports whether text must be kept out of reports, which end up in logs.
func mayHoldSecret(text string) bool {
	return strings.Contains(text, "Secret") && secretKind().MatchString(text)
}

func (s *source) position(line, column int) Position {
	lines := s.lines()
	line = min(max(line, 1), len(lines))
	position := Position{File: s.part.file.Name, Line: s.part.line + line, Column: column}
	if text := lines[line-1]; len(text) <= maxExcerptBytes && !mayHoldSecret(text) {
		position.Excerpt = strings.Clone(text)
	}
	return s.part.file.place(position)
}
