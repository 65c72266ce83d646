package manifest

import (
	"maps"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/crdguard/crdguard/pkg/crd"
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
func (o Origin) Locate(pointers []crd.Pointer) ([]Position, error) {
	load := o.shared
	if load == nil {
		scan, _ := scanners.Get().(*scanner)
		defer scanners.Put(scan)
		load = func() (*source, error) { return o.part.sourceWith(scan) }
	}
	source, err := load()
	if err != nil {
		return nil, err
	}
	positions := make([]Position, len(pointers))
	for i, pointer := range pointers {
		line, column := 1, 0
		if source.root != nil {
			node := source.find(o.item.Key(pointer...)).place()
			line, column = node.Line, node.Column
		}
		positions[i] = source.position(line, column)
	}
	return positions, nil
}

// source is a part's text and syntax tree.
type source struct {
	part  Part
	lines []string
	root  *yaml.Node

	mu     sync.Mutex
	finder finder
}

func (p Part) source() (*source, error) { return p.sourceWith(new(scanner)) }

func (p Part) sourceWith(scan *scanner) (*source, error) {
	text, err := p.text()
	if err != nil {
		return nil, err
	}
	scan.outline = false
	root, _ := parse(text, p.syntax, scan)
	return newSource(p, text, root), nil
}

func newSource(part Part, text string, root *yaml.Node) *source {
	// A document with more lines is refused at its first.
	count := min(strings.Count(text, "\n"), MaxEntries)
	return &source{part: part, root: root, lines: strings.SplitN(strings.TrimSuffix(text, "\n"), "\n", count+1)}
}

var secretKind = lazily(`kind["']?\s*:\s*["']?Secret\b`)

// mayHoldSecret reports whether text must be kept out of reports, which end up in logs.
func mayHoldSecret(text string) bool {
	return strings.Contains(text, "Secret") && secretKind().MatchString(text)
}

func (s *source) position(line, column int) Position {
	line = min(max(line, 1), len(s.lines))
	position := Position{File: s.part.file.Name, Line: s.part.line + line, Column: column}
	if text := s.lines[line-1]; len(text) <= maxExcerptBytes && !mayHoldSecret(text) {
		position.Excerpt = strings.Clone(text)
	}
	return position
}

func (s *source) find(pointer crd.Pointer) entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.finder.find(s.root, pointer)
}

// entry is a value with its key, which is nil in a list and at the root.
type entry struct{ key, value *yaml.Node }

// place returns the node to show: a scalar itself, but the key of anything that may start on a later line.
func (e entry) place() *yaml.Node {
	if e.key == nil || e.value.Kind == yaml.ScalarNode && (e.value.Value != "" || e.value.Style != 0) {
		return e.value
	}
	return e.key
}

// finder follows pointers through a syntax tree. It indexes each map that it enters once.
type finder map[*yaml.Node]map[string]entry

func (f *finder) place(root *yaml.Node, pointer crd.Pointer) *yaml.Node {
	return f.find(root, pointer).place()
}

// find returns the last entry on the pointer's way that exists.
func (f *finder) find(root *yaml.Node, pointer crd.Pointer) entry {
	at := entry{value: root}
	for _, step := range pointer {
		var next entry
		if node := unalias(at.value); node.Kind == yaml.MappingNode {
			next = f.entries(node)[step]
		} else if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node.Content) {
			next.value = node.Content[i]
		}
		if next.value == nil {
			break
		}
		at = next
	}
	return at
}

func (f *finder) entries(mapping *yaml.Node) map[string]entry {
	if entries, indexed := (*f)[mapping]; indexed {
		return entries
	}
	if *f == nil {
		*f = finder{}
	}
	entries := map[string]entry{}
	(*f)[mapping] = entries
	for key, value := range pairs(mapping) {
		if !isMerge(key) {
			name, _ := keyName(key)
			entries[name] = entry{key, value}
			continue
		}
		for _, merged := range mergeSources(value) {
			maps.Copy(entries, f.entries(unalias(merged)))
		}
	}
	return entries
}
