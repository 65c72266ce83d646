package manifest

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// json returns the syntax tree of one value that is known to be valid JSON.
func (s *scanner) json(text string) *yaml.Node {
	s.reset(text)
	s.skipPunctuation()
	return s.jsonValue()
}

func (s *scanner) jsonValue() *yaml.Node {
	switch first := s.peek(0); first {
	case '{', '[':
		node, mark := s.open(flowKind(first), yaml.FlowStyle)
		s.pos++
		for s.skipPunctuation(); s.peek(0) != closer(first); s.skipPunctuation() {
			s.push(s.jsonValue())
		}
		s.pos++
		return s.close(node, mark)
	case '"':
		return s.jsonString()
	}
	node, start := s.node(yaml.ScalarNode, 0), s.pos
	for !isBlank(s.peek(0)) && strings.IndexByte(`,]}{["`, s.peek(0)) < 0 {
		s.pos++
	}
	node.Value = strings.Clone(s.text[start:s.pos])
	return node
}

func (s *scanner) jsonString() *yaml.Node {
	node, start, escaped := s.node(yaml.ScalarNode, yaml.DoubleQuotedStyle), s.pos, false
	for s.pos++; s.text[s.pos] != '"'; s.pos++ {
		if s.text[s.pos] == '\\' {
			s.pos++
			escaped = true
		}
	}
	s.pos++
	if inner := s.text[start+1 : s.pos-1]; !escaped && utf8.ValidString(inner) {
		node.Value = strings.Clone(inner)
	} else {
		_ = json.Unmarshal([]byte(s.text[start:s.pos]), &node.Value) // The text is valid.
	}
	return node
}

func (s *scanner) skipPunctuation() {
	for {
		switch s.skipSpaces(); s.peek(0) {
		case '\n':
			s.newline()
		case '\t', ',', ':':
			s.pos++
		default:
			return
		}
	}
}
