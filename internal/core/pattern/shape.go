package pattern

import (
	"math"
	"regexp/syntax"
	"slices"
)

// Shape is what a pattern's syntax tells without a search.
type Shape struct {
	// No string that is shorter than Least or longer than Most matches.
	Least, Most int64
	// InnerAnchor is set if text must come before a ^ or after a $, so that a part can never match.
	InnerAnchor bool
	// MatchesAll is set if the pattern matches the empty text at the start or the end of every string.
	MatchesAll bool
}

const unbounded = math.MaxInt64

// ShapeOf returns the shape of a valid pattern.
func ShapeOf(source string) Shape { return lookUp(source).shape }

func shapeOf(re *syntax.Regexp) Shape {
	var s Shape
	s.Least, s.Most = s.lengths(re)
	if !startsAnchored(re) || !endsAnchored(re) {
		s.Most = unbounded
	}
	s.MatchesAll = matchesEmpty(re, syntax.OpBeginText, syntax.OpBeginLine) || matchesEmpty(re, syntax.OpEndText, syntax.OpEndLine)
	return s
}

// lengths returns the bounds of the text that re reads, and notes an inner anchor.
func (s *Shape) lengths(re *syntax.Regexp) (least, most int64) {
	switch re.Op {
	case syntax.OpLiteral:
		return int64(len(re.Rune)), int64(len(re.Rune))
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1, 1
	case syntax.OpConcat:
		return s.concatLengths(re.Sub)
	case syntax.OpAlternate:
		least = unbounded
		for _, sub := range re.Sub {
			subLeast, subMost := s.lengths(sub)
			least, most = min(least, subLeast), max(most, subMost)
		}
		return least, most
	case syntax.OpCapture, syntax.OpQuest, syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		least, most = s.lengths(re.Sub[0])
		fewest, greatest := repeats(re)
		if most == unbounded || greatest < 0 {
			return least * fewest, unbounded
		}
		return least * fewest, most * greatest
	default:
		return 0, 0
	}
}

func (s *Shape) concatLengths(parts []*syntax.Regexp) (least, most int64) {
	ended := false
	for _, part := range parts {
		partLeast, partMost := s.lengths(part)
		if least > 0 && startsAnchored(part) || ended && partLeast > 0 {
			s.InnerAnchor = true
		}
		ended = ended || endsAnchored(part)
		least += partLeast
		if most == unbounded || partMost == unbounded {
			most = unbounded
		} else {
			most += partMost
		}
	}
	return least, most
}

// repeats returns how often an operator with one operand reads it. A greatest of -1 is no limit.
func repeats(re *syntax.Regexp) (fewest, greatest int64) {
	switch re.Op {
	case syntax.OpQuest:
		return 0, 1
	case syntax.OpStar:
		return 0, -1
	case syntax.OpPlus:
		return 1, -1
	case syntax.OpRepeat:
		return int64(re.Min), int64(re.Max)
	default:
		return 1, 1
	}
}

func startsAnchored(re *syntax.Regexp) bool { return isAnchored(re, syntax.OpBeginText) }
func endsAnchored(re *syntax.Regexp) bool   { return isAnchored(re, syntax.OpEndText) }

// isAnchored reports whether every way through re has the anchor at its own end of it.
func isAnchored(re *syntax.Regexp, anchor syntax.Op) bool {
	switch re.Op {
	case syntax.OpConcat:
		if anchor == syntax.OpBeginText {
			return isAnchored(re.Sub[0], anchor)
		}
		return isAnchored(re.Sub[len(re.Sub)-1], anchor)
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !isAnchored(sub, anchor) })
	default:
		return re.Op == anchor
	}
}

// matchesEmpty reports whether re matches the empty text at a place where only these anchors hold.
func matchesEmpty(re *syntax.Regexp, anchors ...syntax.Op) bool {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return true
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !matchesEmpty(sub, anchors...) })
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return matchesEmpty(sub, anchors...) })
	case syntax.OpCapture, syntax.OpQuest, syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		fewest, _ := repeats(re)
		return fewest == 0 || matchesEmpty(re.Sub[0], anchors...)
	default:
		return slices.Contains(anchors, re.Op)
	}
}
