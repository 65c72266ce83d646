package manifest

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// maxKeyBytes is below the length past which the library no longer takes a scalar for a key.
const maxKeyBytes = 1000

// yaml returns the syntax tree of a document that is a block mapping, or nil if it gave up.
func (s *scanner) yaml(text string) *yaml.Node {
	if !ordinaryCharacters(text) {
		return nil
	}
	s.reset(text)
	if strings.HasPrefix(text, separator) && isBlank(s.peek(len(separator))) {
		s.pos = len(separator)
		s.endLine()
	} else {
		s.skipToContent()
	}
	if s.indent() < 0 {
		return nil
	}
	if root := s.mapping(false); !s.gaveUp && s.indent() < 0 {
		return root
	}
	return nil
}

// ordinaryCharacters is false for text with a character that YAML forbids or takes for a line break.
func ordinaryCharacters(text string) bool {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c-' ' < 0x7f-' ' || c == '\n' || c == '\t' {
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if r < 0xa0 || size == 1 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff {
			return false
		}
		i += size - 1
	}
	return true
}

// indent returns the column of the position, counted from 0, or -1 at the end of the text.
func (s *scanner) indent() int {
	if s.pos == len(s.text) {
		return -1
	}
	return s.pos - s.lineStart
}

// skipToContent moves past spaces, comments and line breaks.
func (s *scanner) skipToContent() {
	for {
		switch s.skipSpaces(); s.peek(0) {
		case '\n':
			s.newline()
		case '#':
			s.restOfLine()
		default:
			if rest := s.text[s.pos:]; s.pos == s.lineStart && (strings.HasPrefix(rest, "...") || strings.HasPrefix(rest, separator)) {
				s.giveUp()
			}
			return
		}
	}
}

// atLineEnd skips spaces and reports whether at most a comment is left on the line.
func (s *scanner) atLineEnd() bool {
	s.skipSpaces()
	c := s.peek(0)
	return c == '\n' || c == 0 || c == '#'
}

func (s *scanner) endLine() {
	if !s.atLineEnd() {
		s.giveUp()
	}
	s.skipToContent()
}

func (s *scanner) atDash() bool { return s.peek(0) == '-' && isBlank(s.peek(1)) }

// block scans the node at the position, within a collection that is indented by parent.
func (s *scanner) block(parent int, isSpec bool) *yaml.Node {
	if s.depth > MaxDepth {
		s.giveUp()
	}
	switch {
	case s.atDash():
		return s.sequence()
	case s.atKey():
		return s.mapping(isSpec)
	}
	return s.leaf(parent)
}

func (s *scanner) sequence() *yaml.Node {
	node, mark := s.open(yaml.SequenceNode, 0)
	indent := s.indent()
	for s.indent() == indent && s.atDash() {
		s.pos++
		empty := s.node(yaml.ScalarNode, 0)
		if s.skipToContent(); s.indent() > indent {
			s.push(s.block(indent, false))
		} else {
			s.push(empty)
		}
	}
	if s.indent() > indent {
		s.giveUp()
	}
	return s.close(node, mark)
}

func (s *scanner) mapping(isSpec bool) *yaml.Node {
	node, mark := s.open(yaml.MappingNode, 0)
	indent := s.indent()
	for s.indent() == indent && !s.gaveUp {
		key := s.key(false)
		if s.outline && isSpec && key.Value == "versions" && s.atLineEnd() {
			s.skipValue(indent)
			continue
		}
		s.push(key)
		s.push(s.mappingValue(indent, s.depth == 1 && key.Value == "spec"))
	}
	if s.indent() > indent {
		s.giveUp()
	}
	return s.close(node, mark)
}

func (s *scanner) mappingValue(indent int, isSpec bool) *yaml.Node {
	colonEnd := s.pos
	if !s.atLineEnd() {
		return s.leaf(indent)
	}
	line, lineStart := s.line, s.lineStart
	if s.skipToContent(); s.indent() > indent || s.indent() == indent && s.atDash() {
		return s.block(indent, isSpec)
	}
	empty := s.node(yaml.ScalarNode, 0)
	empty.Line, empty.Column = line, utf8.RuneCountInString(s.text[lineStart:colonEnd])+1
	return empty
}

// skipValue passes a block value by its indentation alone.
func (s *scanner) skipValue(indent int) {
	for s.skipToContent(); s.indent() > indent || s.indent() == indent && s.atDash(); s.skipToContent() {
		s.restOfLine()
	}
}

// atKey reports whether a scalar and a colon follow on this line.
func (s *scanner) atKey() bool {
	start := s.pos
	defer func() { s.pos = start }()
	switch quote := s.peek(0); quote {
	case '[', '{', '|', '>':
		return false
	case '"', '\'':
		// A key with an escaped quote is taken for a value here, and the scanner then gives up at its colon.
		s.pos++
		line := s.restOfLine()
		return strings.HasPrefix(line[strings.IndexByte(line, quote)+1:], ":") && strings.IndexByte(line, quote) >= 0
	}
	s.plainText(false)
	return s.peek(0) == ':'
}

// key scans a key and its colon.
func (s *scanner) key(inFlow bool) *yaml.Node {
	start, line := s.pos, s.line
	key := s.singleScalar(inFlow)
	if s.peek(0) != ':' || s.line != line || s.pos-start > maxKeyBytes || !inFlow && !isBlank(s.peek(1)) {
		s.giveUp()
		return key
	}
	s.pos++
	return key
}

// leaf scans a scalar or a flow collection, and moves on to the next content.
func (s *scanner) leaf(parent int) *yaml.Node {
	switch s.peek(0) {
	case '|', '>':
		return s.blockScalar(parent)
	case '[', '{', '"', '\'':
		node := s.flow()
		s.endLine()
		return node
	}
	return s.plain(parent)
}

func flowKind(opener byte) yaml.Kind {
	if opener == '{' {
		return yaml.MappingNode
	}
	return yaml.SequenceNode
}

func closer(opener byte) byte {
	if opener == '{' {
		return '}'
	}
	return ']'
}

func (s *scanner) flow() *yaml.Node {
	opener := s.peek(0)
	if opener != '[' && opener != '{' {
		return s.singleScalar(true)
	}
	node, mark := s.open(flowKind(opener), yaml.FlowStyle)
	if s.pos++; s.depth > MaxDepth {
		s.giveUp()
	}
	for s.skipToContent(); s.peek(0) != closer(opener) && !s.gaveUp; s.skipToContent() {
		if opener == '{' {
			s.push(s.key(true))
			s.skipToContent()
		}
		s.push(s.flow())
		if s.skipToContent(); s.peek(0) == ',' {
			s.pos++
		} else if s.peek(0) != closer(opener) {
			s.giveUp()
		}
	}
	if !s.gaveUp {
		s.pos++
	}
	return s.close(node, mark)
}
