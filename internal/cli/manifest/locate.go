package manifest

import (
	"maps"
	"strconv"
	"strings"
	"sync"
	"weak"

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
	source, err := o.source()
	if err != nil {
		return nil, err
	}
	positions := make([]Position, len(pointers))
	for i, pointer := range pointers {
		node := source.find(o.item.Key(pointer...)).place()
		positions[i] = source.position(node.Line, node.Column)
	}
	return positions, nil
}

// source is a part's text and syntax tree.
type source struct {
	part Part
	text string
	root *yaml.Node

	// mu guards what is worked out on first use.
	mu     sync.Mutex
	lines  []string
	finder finder
}

// recall returns a function that gives s without keeping it in memory: once s is gone, it parses the part again.
func (s *source) recall() func() (*source, error) {
	part, cached := s.part, weak.Make(s)
	return func() (*source, error) {
		if kept := cached.Value(); kept != nil {
			return kept, nil
		}
		text, err := part.text()
		if err != nil {
			return nil, err
		}
		root, _ := parse(text, part.syntax) // Decode has reported any fault.
		return &source{part: part, text: text, root: root}, nil
	}
}

var secretKind = lazily(`kind["']?\s*:\s*["']?Secret\b`)

// mayHoldSecret reports whether text must be kept out of reports, which end up in logs.
func mayHoldSecret(text string) bool {
	return strings.Contains(text, "Secret") && secretKind().MatchString(text)
}

func (s *source) position(line, column int) Position {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lines == nil {
		// A document with more lines is refused at its first.
		count := min(strings.Count(s.text, "\n"), MaxEntries)
		s.lines = strings.SplitN(strings.TrimSuffix(s.text, "\n"), "\n", count+1)
	}
	line = min(max(line, 1), len(s.lines))
	position := Position{File: s.part.file.Name, Line: s.part.line + line, Column: column}
	if text := s.lines[line-1]; len(text) <= maxExcerptBytes && !mayHoldSecret(text) {
		position.Excerpt = strings.Clone(text)
	}
	return position
}

func (s *source) find(pointer fieldpath.Pointer) entry {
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

// find returns the last entry on the pointer's way that exists.
func (f *finder) find(root *yaml.Node, pointer fieldpath.Pointer) entry {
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
