package pattern

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// Mistake is a part of a pattern that hardly ever means what it says.
type Mistake struct {
	// Part is the faulty text, or empty if the pattern is faulty as a whole.
	Part string
	// Meant is the pattern that its author most likely had in mind.
	Meant string
}

func parse(source string) (*syntax.Regexp, bool) {
	parsed, err := syntax.Parse(source, syntax.Perl)
	return parsed, err == nil
}

// anchored returns a pattern that must match the whole of a string.
func anchored(source string) string {
	inner := strings.TrimPrefix(source, "^")
	if !strings.HasSuffix(inner, `\$`) {
		inner = strings.TrimSuffix(inner, "$")
	}
	if strings.Contains(inner, "|") {
		inner = "(" + inner + ")"
	}
	if !Valid("^" + inner + "$") {
		inner = "(" + source + ")"
	}
	return "^" + inner + "$"
}

// MatchesEverything finds a pattern such as [a-z]*, which restricts nothing for want of anchors.
// One that says so outright, such as .*, is no mistake.
func MatchesEverything(source string) (Mistake, bool) {
	if !ShapeOf(source).MatchesAll {
		return Mistake{}, false
	}
	parsed, ok := parse(source)
	if !ok || !namesCharacters(parsed) {
		return Mistake{}, false
	}
	return Mistake{Meant: anchored(source)}, true
}

// namesCharacters reports whether re asks for certain characters, or for a certain number of them.
func namesCharacters(re *syntax.Regexp) bool {
	isNarrowClass := re.Op == syntax.OpCharClass && !slices.Equal(re.Rune, []rune{0, unicode.MaxRune})
	if re.Op == syntax.OpLiteral || isNarrowClass || re.Op == syntax.OpRepeat && re.Max >= 0 {
		return true
	}
	return slices.ContainsFunc(re.Sub, namesCharacters)
}

// AlternationEscapesAnchors finds a pattern such as ^a|b$, whose anchors were meant for all its branches.
func AlternationEscapesAnchors(source string) (Mistake, bool) {
	if !strings.Contains(source, "|") || !strings.Contains(source, "^") || !strings.Contains(source, "$") || ShapeOf(source).Most != unbounded {
		return Mistake{}, false
	}
	re, ok := parse(source)
	for ok && re.Op == syntax.OpCapture {
		re = re.Sub[0]
	}
	if !ok || re.Op != syntax.OpAlternate || !startsAnchored(re.Sub[0]) || !endsAnchored(re.Sub[len(re.Sub)-1]) {
		return Mistake{}, false
	}
	var prefixes, suffixes []*syntax.Regexp
	loose := false
	for _, branch := range re.Sub {
		switch starts, ends := startsAnchored(branch), endsAnchored(branch); {
		case starts && !ends:
			prefixes = append(prefixes, branch)
		case ends && !starts:
			suffixes = append(suffixes, branch)
		case !starts && !ends:
			loose = true
		}
	}
	// ^/|^none$ has a ^ on each branch, so its author knows how far one reaches.
	if !loose && (len(prefixes) == 0 || len(suffixes) == 0 || isPrefixOrSuffix(prefixes[0], suffixes[0])) {
		return Mistake{}, false
	}
	return Mistake{Meant: anchored(source)}, true
}

// isPrefixOrSuffix recognises ^https://|\.local$, whose branches are open at a separator and so on purpose.
func isPrefixOrSuffix(prefix, suffix *syntax.Regexp) bool {
	before, after := edge(prefix, true), edge(suffix, false)
	if before.Op != syntax.OpLiteral || after.Op != syntax.OpLiteral {
		return false
	}
	return unicode.IsPunct(before.Rune[len(before.Rune)-1]) && unicode.IsPunct(after.Rune[0])
}

// edge returns the first or the last part of re.
func edge(re *syntax.Regexp, last bool) *syntax.Regexp {
	for re.Op == syntax.OpConcat || re.Op == syntax.OpCapture {
		if last {
			re = re.Sub[len(re.Sub)-1]
		} else {
			re = re.Sub[0]
		}
	}
	return re
}
