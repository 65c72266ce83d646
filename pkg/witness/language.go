package witness

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Language is the strings that match all of some patterns and have a length in a range.
type Language struct {
	Patterns    []string
	Least, Most int
	// Alphabet, if set, holds every character that a string can have.
	Alphabet string
}

// ObjectNames returns the valid names of a custom resource that have a length in the range.
func ObjectNames(least, most int) Language {
	const label = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	return Language{
		Patterns: []string{`^` + label + `(\.` + label + `)*$`},
		Least:    least,
		Most:     min(most, validation.DNS1123SubdomainMaxLength),
		Alphabet: "abcdefghijklmnopqrstuvwxyz0123456789-.",
	}
}

// Result says how a search of a Language ended.
type Result int8

const (
	// Undecided means that the search stopped at its limit.
	Undecided Result = iota
	// Found means that the language has the string.
	Found
	// Empty means that the language provably has no string.
	Empty
)

// mostLanguageSteps bounds the instructions that one search follows.
const mostLanguageSteps = 500_000

// prefix is a string together with the instructions that each pattern has reached after it.
type prefix struct {
	text    []rune
	threads [][]uint32
}

// Shortest runs the patterns' automata side by side, breadth first.
func (l Language) Shortest() (string, Result) {
	if l.Least > l.Most {
		return "", Empty
	}
	var m machine
	start := prefix{}
	for _, pattern := range l.Patterns {
		// A schema's pattern may match anywhere in the string.
		parsed, err := syntax.Parse(`(?s:.*)(?:`+pattern+`)(?s:.*)`, syntax.Perl)
		if err != nil {
			return "", Undecided
		}
		program, err := syntax.Compile(parsed.Simplify())
		if err != nil {
			return "", Undecided
		}
		m.programs = append(m.programs, program)
		start.threads = append(start.threads, []uint32{uint32(program.Start)}) //nolint:gosec // An index.
	}
	seen := map[string]bool{}
	for queue := []prefix{start}; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		if len(current.text) >= l.Least && len(current.text) <= l.Most && m.accepts(current) {
			return string(current.text), Found
		}
		if m.steps > mostLanguageSteps {
			return "", Undecided
		}
		for _, r := range m.worthTrying(l, current) {
			if next, alive := m.advance(current, r); alive {
				key := fmt.Sprint(min(len(next.text), l.Least), syntax.IsWordChar(r), next.threads)
				if !seen[key] {
					seen[key], queue = true, append(queue, next)
				}
			}
		}
	}
	if l.Alphabet == "" {
		return "", Undecided
	}
	return "", Empty
}

type machine struct {
	programs []*syntax.Prog
	steps    int
}

const noRune = -1

// follow returns the instructions that read a character or match, which pattern i reaches before it reads next.
func (m *machine) follow(p prefix, i int, next rune) []*syntax.Inst {
	last := rune(noRune)
	if len(p.text) > 0 {
		last = p.text[len(p.text)-1]
	}
	var reached []*syntax.Inst
	visited := map[uint32]bool{}
	for pending := slices.Clone(p.threads[i]); len(pending) > 0; pending = pending[1:] {
		if m.steps++; visited[pending[0]] {
			continue
		}
		visited[pending[0]] = true
		switch inst := &m.programs[i].Inst[pending[0]]; inst.Op { //nolint:exhaustive // All others read or match.
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if inst.MatchEmptyWidth(last, next) {
				pending = append(pending, inst.Out)
			}
		default:
			reached = append(reached, inst)
		}
	}
	return reached
}

func (m *machine) accepts(p prefix) bool {
	for i := range m.programs {
		if !slices.ContainsFunc(m.follow(p, i, noRune), func(inst *syntax.Inst) bool { return inst.Op == syntax.InstMatch }) {
			return false
		}
	}
	return true
}

func (m *machine) advance(p prefix, r rune) (prefix, bool) {
	next := prefix{text: append(slices.Clip(p.text), r)}
	for i := range m.programs {
		var threads []uint32
		for _, inst := range m.follow(p, i, r) {
			if inst.MatchRune(r) {
				threads = append(threads, inst.Out)
			}
		}
		if len(threads) == 0 {
			return prefix{}, false
		}
		slices.Sort(threads)
		next.threads = append(next.threads, slices.Compact(threads))
	}
	return next, true
}

// worthTrying returns the alphabet, or else one printable character of each class that a pattern can read next.
func (m *machine) worthTrying(l Language, p prefix) []rune {
	if len(p.text) >= l.Most {
		return nil
	}
	if l.Alphabet != "" {
		return []rune(l.Alphabet)
	}
	runes := []rune{'a'}
	for i := range m.programs {
		for _, inst := range m.follow(p, i, 'a') {
			for _, r := range slices.Concat([]rune("a1A"), inst.Rune, []rune{'-'}) {
				if unicode.IsPrint(r) && inst.MatchRune(r) {
					if !slices.Contains(runes, r) {
						runes = append(runes, r)
					}
					break
				}
			}
		}
	}
	return runes
}
