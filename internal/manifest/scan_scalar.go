package manifest

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The scanner copies every value, so that one that is kept does not keep its whole file in memory.

// singleScalar scans a quoted scalar, or a plain one up to the end of the line.
func (s *scanner) singleScalar(inFlow bool) *yaml.Node {
	first := s.peek(0)
	switch {
	case first == '"':
		return s.quoted(yaml.DoubleQuotedStyle)
	case first == '\'':
		return s.quoted(yaml.SingleQuotedStyle)
	case isBlank(first) || strings.IndexByte("?:,[]{}#&*!|>%@`", first) >= 0 || s.atDash():
		s.giveUp()
	}
	node := s.node(yaml.ScalarNode, 0)
	node.Value = strings.Clone(s.plainText(inFlow))
	return node
}

// plainText moves to what ends a plain scalar on this line, and returns the text before it.
func (s *scanner) plainText(inFlow bool) string {
	text, start := s.text, s.pos
	pos := start
scan:
	for ; pos < len(text); pos++ {
		switch text[pos] {
		case '\n', '\t':
			break scan
		case ':':
			if pos+1 == len(text) || isBlank(text[pos+1]) {
				break scan
			}
		case '#':
			if pos > 0 && text[pos-1] == ' ' {
				break scan
			}
		case ',', '?', '[', ']', '{', '}':
			if inFlow {
				break scan
			}
		}
	}
	s.pos = pos
	return strings.TrimRight(text[start:pos], " ")
}

// plain scans a plain scalar, with the lines that continue it.
func (s *scanner) plain(parent int) *yaml.Node {
	node := s.singleScalar(false)
	s.buffer = s.buffer[:0]
	for s.peek(0) == '\n' {
		breaks := s.skipBreaks()
		if s.indent() <= parent || s.peek(0) == '#' {
			s.skipToContent()
			return s.extend(node)
		}
		s.fold(breaks)
		s.buffer = append(s.buffer, s.plainText(false)...)
	}
	s.endLine()
	return s.extend(node)
}

func (s *scanner) extend(node *yaml.Node) *yaml.Node {
	if len(s.buffer) > 0 {
		node.Value += string(s.buffer)
	}
	return node
}

// skipBreaks moves past line breaks and indentation, and counts the breaks.
func (s *scanner) skipBreaks() (breaks int) {
	for ; s.peek(0) == '\n'; s.skipSpaces() {
		s.newline()
		breaks++
	}
	// A tab may or may not count as indentation, and the margin may hold a document marker.
	if s.peek(0) == '\t' || strings.HasPrefix(s.text[s.lineStart:], "...") {
		s.giveUp()
	}
	return breaks
}

// fold joins two lines: one break is a space, and each further one a line break.
func (s *scanner) fold(breaks int) {
	if breaks == 1 {
		s.buffer = append(s.buffer, ' ')
	}
	s.appendBreaks(breaks - 1)
}

func (s *scanner) appendBreaks(count int) {
	for range count {
		s.buffer = append(s.buffer, '\n')
	}
}

func (s *scanner) quoted(style yaml.Style) *yaml.Node {
	node, quote := s.node(yaml.ScalarNode, style), s.peek(0)
	s.pos++
	s.buffer = s.buffer[:0]
	// Blanks before a line break are dropped, but not those up to kept, which may come from escapes.
	for kept := 0; ; {
		switch c := s.peek(0); {
		case c == 0:
			s.giveUp()
			return node
		case c == '\n':
			s.buffer = s.buffer[:kept]
			s.fold(s.skipBreaks())
		case c == '\\' && quote == '"':
			s.escape()
		case c == '\'' && quote == '\'' && s.peek(1) == '\'':
			s.buffer = append(s.buffer, c)
			s.pos += 2
		case c == quote:
			s.pos++
			node.Value = string(s.buffer)
			return node
		default:
			s.buffer = append(s.buffer, c)
			if s.pos++; c == ' ' || c == '\t' {
				continue
			}
		}
		kept = len(s.buffer)
	}
}

func (s *scanner) escape() {
	switch c := s.peek(1); c {
	case '\n':
		s.pos++
		s.appendBreaks(s.skipBreaks() - 1)
	case ' ':
		s.buffer = append(s.buffer, c)
		s.pos += 2
	case '"', '\\', 'n', 'r', 't', 'x', 'u', 'U':
		// These mean the same in Go.
		r, _, rest, err := strconv.UnquoteChar(s.text[s.pos:], '"')
		if err != nil {
			s.giveUp()
			return
		}
		s.buffer = utf8.AppendRune(s.buffer, r)
		s.pos = len(s.text) - len(rest)
	default:
		s.giveUp()
	}
}

// blockScalar scans a | or > scalar.
func (s *scanner) blockScalar(parent int) *yaml.Node {
	style := yaml.LiteralStyle
	if s.peek(0) == '>' {
		style = yaml.FoldedStyle
	}
	node, indent := s.node(yaml.ScalarNode, style), 0
	if s.pos++; s.peek(0) >= '1' && s.peek(0) <= '9' {
		indent = parent + int(s.peek(0)-'0')
		s.pos++
	}
	chomping := s.peek(0)
	if chomping == '-' || chomping == '+' {
		s.pos++
	}
	if !s.atLineEnd() {
		s.giveUp()
	}
	s.restOfLine()
	// Without an indicator, the first line sets the indentation. An empty one has rules of its own.
	breaks := s.blockBreaks(cmp.Or(indent, len(s.text)))
	if s.indent() <= parent || s.indent() < indent || indent == 0 && (breaks != 1 || s.peek(0) == '\t') {
		s.giveUp()
		return node
	}

	breaks = s.blockLines(style == yaml.FoldedStyle, breaks-1)
	switch chomping {
	case '+':
		s.appendBreaks(breaks)
	case '-':
	default:
		s.appendBreaks(min(breaks, 1))
	}
	node.Value = string(s.buffer)
	s.skipToContent()
	return node
}

// blockLines puts a block scalar's lines in the buffer, and returns the number of breaks after the last.
func (s *scanner) blockLines(folded bool, breaks int) int {
	s.buffer = s.buffer[:0]
	for indent, foldable := s.indent(), false; s.indent() == indent; {
		wasFoldable := foldable
		if foldable = folded && !isBlank(s.peek(0)); foldable && wasFoldable {
			s.fold(breaks)
		} else {
			s.appendBreaks(breaks)
		}
		s.buffer = append(s.buffer, s.restOfLine()...)
		breaks = s.blockBreaks(indent)
	}
	return breaks
}

// blockBreaks moves past line breaks and at most indent spaces after each, and counts the breaks.
func (s *scanner) blockBreaks(indent int) (breaks int) {
	for ; s.peek(0) == '\n'; breaks++ {
		s.newline()
		s.skipSpaces()
		s.pos = min(s.pos, s.lineStart+indent)
	}
	return breaks
}
