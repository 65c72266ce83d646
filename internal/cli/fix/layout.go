package fix

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

func lazily(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// The YAML library tells where a node starts. These find where it ends, in a text that the library has accepted.
var (
	properties   = lazily(`^([&!][^\s,\[\]{}]*\s+)*`)
	doubleQuoted = lazily(`(?s)^"(\\.|[^"\\])*"`)
	singleQuoted = lazily(`^'(''|[^'])*'`)
	upToCloser   = lazily(`^(\s|[,:]|#[^\r\n]*)*[\]}]`)
	upToComma    = lazily(`^(\s|#[^\r\n]*)*,`)
)

// layout finds the nodes of a syntax tree in its text, whose line ends are as they are in the file.
type layout struct {
	text string
	// characters has the offset of each, and lines the index there at which each line starts. With breaks, the offsets
	// of the line feeds and carriage returns, they keep a file of one long line as quick to edit as any other.
	characters, lines, breaks []int
	json                      bool
}

func newLayout(text string, json bool) layout {
	// YAML counts three more characters as line ends.
	ends := "\r\n\u0085\u2028\u2029"
	if json {
		ends = "\r\n"
	}
	l := layout{text: text, characters: make([]int, 0, len(text)), json: json}
	nextLine := 0
	for offset, character := range text {
		if offset == nextLine {
			l.lines = append(l.lines, len(l.characters))
		}
		l.characters = append(l.characters, offset)
		if character >= ' ' && character < utf8.RuneSelf {
			continue
		}
		if character == '\r' || character == '\n' {
			l.breaks = append(l.breaks, offset)
		}
		if offset >= nextLine && strings.ContainsRune(ends, character) {
			nextLine = offset + len(lineEndAt(text, offset))
		}
	}
	return l
}

func lineEndAt(text string, offset int) string {
	for _, end := range []string{"\r\r\n", "\r\n"} {
		if strings.HasPrefix(text[offset:], end) {
			return end
		}
	}
	_, size := utf8.DecodeRuneInString(text[offset:])
	return text[offset : offset+size]
}

// offset turns a line and a column in characters, both from 1, into an offset.
func (l layout) offset(line, column int) int {
	if line > len(l.lines) || l.lines[line-1]+column > len(l.characters) {
		return len(l.text)
	}
	return l.characters[l.lines[line-1]+max(column, 1)-1]
}

// start is where a node starts, with its anchor and tag.
func (l layout) start(n *yaml.Node) int { return l.offset(n.Line, n.Column) }

// contentStart is where a node starts after its anchor and tag.
func (l layout) contentStart(n *yaml.Node) int { return l.past(l.start(n), properties()) }

func (l layout) past(offset int, expression *regexp.Regexp) int {
	return offset + len(expression.FindString(l.text[offset:]))
}

func (l layout) isFlow(n *yaml.Node) bool { return l.json || n.Style&yaml.FlowStyle != 0 }

func isBlockScalar(n *yaml.Node) bool { return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

func (l layout) end(n *yaml.Node) int {
	switch {
	case n.Kind == yaml.AliasNode:
		return l.start(n) + len("*"+n.Value)
	case n.Kind == yaml.ScalarNode:
		return l.scalarEnd(n)
	case len(n.Content) == 0:
		return l.past(l.contentStart(n)+len("{"), upToCloser())
	case l.isFlow(n):
		return l.past(l.end(n.Content[len(n.Content)-1]), upToCloser())
	default:
		return l.end(n.Content[len(n.Content)-1])
	}
}

func (l layout) scalarEnd(n *yaml.Node) int {
	offset := l.contentStart(n)
	switch {
	case n.Style&yaml.DoubleQuotedStyle != 0:
		return l.past(offset, doubleQuoted())
	case n.Style&yaml.SingleQuotedStyle != 0:
		return l.past(offset, singleQuoted())
	case isBlockScalar(n):
		offset = l.lineEnd(offset)
	}
	// Without quotes there are no escapes, so each word of the value stands in the text as it is.
	for word := range strings.FieldsSeq(n.Value) {
		if distance := strings.Index(l.text[offset:], word); distance >= 0 {
			offset += distance + len(word)
		}
	}
	return offset
}

func (l layout) lineStart(offset int) int {
	if next, _ := slices.BinarySearch(l.breaks, offset); next > 0 {
		return l.breaks[next-1] + 1
	}
	return 0
}

// lineEnd is where the characters that end an offset's line start.
func (l layout) lineEnd(offset int) int {
	if next, _ := slices.BinarySearch(l.breaks, offset); next < len(l.breaks) {
		return l.breaks[next]
	}
	return len(l.text)
}

// previousLineEnd is lineEnd of the line before.
func (l layout) previousLineEnd(offset int) int {
	before := l.text[:l.lineStart(offset)]
	if trimmed, found := strings.CutSuffix(before, "\n"); found {
		return len(strings.TrimRight(trimmed, "\r"))
	}
	return max(len(before)-len("\r"), 0)
}

// before returns what stands in front of an offset on its line.
func (l layout) before(offset int) string { return l.text[l.lineStart(offset):offset] }

func (l layout) startsLine(offset int) bool { return strings.TrimSpace(l.before(offset)) == "" }

// indentation returns white space that reaches as far as an offset does on its line.
func (l layout) indentation(offset int) string {
	if l.startsLine(offset) {
		return l.before(offset)
	}
	return strings.Repeat(" ", utf8.RuneCountInString(l.before(offset)))
}

// newline returns the line end to use near an offset: that of its line, or else of the one before.
func (l layout) newline(offset int) string {
	for _, end := range []int{l.lineEnd(offset), l.previousLineEnd(offset)} {
		if found := lineEndAt(l.text, end); strings.ContainsAny(found, "\r\n") {
			return found
		}
	}
	return "\n"
}
