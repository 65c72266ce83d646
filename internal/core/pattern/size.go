package pattern

import (
	"regexp/syntax"
	"strings"
)

// size measures a pattern without compiling it.
type size struct {
	// text is the length of the source.
	text int64
	// instructions counts a repeated part as often as it is repeated.
	instructions int64
	// runes counts the ends of the ranges in the classes. A repeated class counts once; \p{L} alone has 1,300.
	runes int64
}

func measure(source string, parsed *syntax.Regexp) size {
	s := size{text: int64(len(source))}
	s.add(parsed, 1)
	return s
}

func (s *size) add(re *syntax.Regexp, copies int64) {
	switch re.Op {
	case syntax.OpLiteral:
		s.instructions += copies * int64(len(re.Rune))
		s.runes += 2
	case syntax.OpRepeat:
		copies *= int64(max(re.Min, re.Max, 1))
		s.instructions += copies
	default:
		s.instructions += copies * int64(max(len(re.Sub), 1))
		s.runes += int64(len(re.Rune))
	}
	for _, sub := range re.Sub {
		s.add(sub, copies)
	}
}

// Go gives a pattern that starts with ^ a one-pass matcher, in which each instruction has its own copy of the
// classes that may follow it. That takes megabytes for ^\p{L}{1,256}$. An empty group in front rules that
// matcher out, and changes no match. The group has a name so that it can be found in a message.
const (
	leanPrefix        = "(?P<crdguard_lean>)"
	mostOnePassMemory = 128 << 10
)

// The bytes that a compiled pattern and its matcher's queues take.
const (
	bytesPerPattern     = 1024
	bytesPerInstruction = 128
	bytesPerRune        = 8
)

func (s size) onePassMemory() int64 { return s.instructions * s.runes * bytesPerRune }

func (s size) needsLeanForm() bool {
	// Go builds no one-pass matcher for 1,000 instructions or more, and ours are counted generously.
	const pastOnePass = 4000
	return s.instructions < pastOnePass && s.onePassMemory() > mostOnePassMemory
}

// lean returns a pattern that matches the same text as source, and compiles to little memory.
func (s size) lean(source string) string {
	if s.needsLeanForm() && !strings.HasPrefix(source, leanPrefix) {
		return leanPrefix + source
	}
	return source
}

// memory estimates the bytes that the lean form takes once it is compiled.
func (s size) memory() int64 {
	total := bytesPerPattern + s.text + s.instructions*bytesPerInstruction + s.runes*bytesPerRune
	if s.onePassMemory() <= mostOnePassMemory {
		total += s.onePassMemory()
	}
	return total
}

// Lean returns a pattern that matches the same strings, and compiles to little memory.
func Lean(source string) string { return lookUp(source).size.lean(source) }
