package manifest

import (
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// scanner builds the syntax tree that the YAML library would, many times as fast, for JSON and for the YAML
// that generators and most people write. At anything else (anchors, tags, tabs, any error) it gives up, and
// the library decides. A differential test and a fuzz test hold the two together.
type scanner struct {
	// outline makes it leave out spec.versions.
	outline bool

	text   string
	pos    int
	depth  int
	gaveUp bool

	line, lineStart int
	// column is the number of characters between lineStart and counted.
	column, counted int

	// The tree's memory, which the next scan uses again.
	nodes    []yaml.Node
	children []*yaml.Node
	pending  []*yaml.Node
	buffer   []byte
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func (s *scanner) reset(text string) {
	*s = scanner{
		outline: s.outline, text: text, line: 1,
		nodes: s.nodes[:0], children: s.children[:0], pending: s.pending[:0], buffer: s.buffer[:0],
	}
}

// giveUp moves to the end of the text, which ends every loop.
func (s *scanner) giveUp() { s.gaveUp, s.pos = true, len(s.text) }

// peek returns the byte at an offset from the position, and 0 past the end.
func (s *scanner) peek(offset int) byte {
	if s.pos+offset < len(s.text) {
		return s.text[s.pos+offset]
	}
	return 0
}

func isBlank(c byte) bool { return c == ' ' || c == '\n' || c == 0 || c == '\t' }

func (s *scanner) skipSpaces() {
	const eight = "        "
	text, pos := s.text, s.pos
	for pos+len(eight) <= len(text) && text[pos:pos+len(eight)] == eight {
		pos += len(eight)
	}
	for pos < len(text) && text[pos] == ' ' {
		pos++
	}
	s.pos = pos
}

// restOfLine moves to the line's end and returns what it passed.
func (s *scanner) restOfLine() string {
	rest := s.text[s.pos:]
	if end := strings.IndexByte(rest, '\n'); end >= 0 {
		rest = rest[:end]
	}
	s.pos += len(rest)
	return rest
}

// newline moves past the line break at the position.
func (s *scanner) newline() {
	s.pos++
	s.line, s.lineStart = s.line+1, s.pos
}

// node returns a new node at the position.
func (s *scanner) node(kind yaml.Kind, style yaml.Style) *yaml.Node {
	if s.counted < s.lineStart || s.counted > s.pos {
		s.column, s.counted = 0, s.lineStart
	}
	s.column += utf8.RuneCountInString(s.text[s.counted:s.pos])
	s.counted = s.pos

	if len(s.nodes) == cap(s.nodes) {
		s.nodes = make([]yaml.Node, 0, nextSlab(cap(s.nodes)))
	}
	s.nodes = s.nodes[:len(s.nodes)+1]
	node := &s.nodes[len(s.nodes)-1]
	// No other field is ever set, so a used node needs no clearing.
	node.Kind, node.Style, node.Value, node.Content, node.Line, node.Column = kind, style, "", nil, s.line, s.column+1
	return node
}

func nextSlab(size int) int { return min(max(2*size, 128), 1<<16) }

// open starts a map or list. Its children are pushed, and close takes them.
func (s *scanner) open(kind yaml.Kind, style yaml.Style) (node *yaml.Node, mark int) {
	s.depth++
	return s.node(kind, style), len(s.pending)
}

func (s *scanner) push(node *yaml.Node) { s.pending = append(s.pending, node) }

func (s *scanner) close(node *yaml.Node, mark int) *yaml.Node {
	children := s.pending[mark:]
	if len(children) > cap(s.children)-len(s.children) {
		s.children = make([]*yaml.Node, 0, max(len(children), nextSlab(cap(s.children))))
	}
	start := len(s.children)
	s.children = append(s.children, children...)
	node.Content = s.children[start:len(s.children):len(s.children)]
	s.pending = s.pending[:mark]
	s.depth--
	return node
}
