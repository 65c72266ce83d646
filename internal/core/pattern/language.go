package pattern

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
	"strconv"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/lru"
)

// Language is the strings that match all of some patterns and have a length in a range.
type Language struct {
	Patterns    []string
	Least, Most int
	// Except, if set, is a pattern that a string must not match.
	Except string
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

// mostInstructions bounds the size of a pattern that is searched.
const mostInstructions = 50_000

// prefix is a string together with the instructions that each pattern has reached after it.
type prefix struct {
	text    []rune
	threads [][]uint32
}

// Shortest runs the patterns' automata side by side, breadth first. steps measures the work that took.
func (l Language) Shortest() (shortest string, result Result, steps int) {
	key := sha256.Sum256(fmt.Appendf(nil, "%#v", l))
	cached, _ := searches.Get(key)
	done, found := cached.(finishedSearch)
	if !found {
		var m machine
		done.shortest, done.result = m.search(l)
		done.steps = m.steps
		searches.Add(key, done)
	}
	return done.shortest, done.result, done.steps
}

// searches holds the latest results by a digest of the language, since a project's CRDs share their patterns.
var searches = lru.New(256)

// finishedSearch keeps its steps, so that a limit of work is reached at the same point whatever came before.
type finishedSearch struct {
	shortest string
	result   Result
	steps    int
}

func (m *machine) search(l Language) (string, Result) {
	if l.Least > l.Most || slices.ContainsFunc(l.Patterns, l.excludesByLength) {
		return "", Empty
	}
	start := prefix{}
	m.required = len(l.Patterns)
	patterns := l.Patterns
	if l.Except != "" {
		patterns = append(slices.Clip(patterns), l.Except)
	}
	for _, pattern := range patterns {
		if lookUp(pattern).size.instructions > mostInstructions {
			return "", Undecided
		}
		program, err := compileAnywhere(pattern)
		if err != nil {
			return "", Undecided
		}
		m.programs, m.steps = append(m.programs, program), m.steps+len(program.Inst)
		start.threads = append(start.threads, []uint32{uint32(program.Start)})
	}
	alphabet := []rune(l.Alphabet)
	if len(alphabet) == 0 {
		alphabet = m.representatives()
	}
	seen := map[string]bool{}
	for queue := []prefix{start}; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		if len(current.text) >= l.Least && len(current.text) <= l.Most && m.accepts(current) {
			return string(current.text), Found
		}
		for _, r := range alphabet {
			if m.steps > mostLanguageSteps {
				return "", Undecided
			}
			if next, alive := m.advance(current, r); alive && len(next.text) <= l.Most {
				key := fmt.Sprint(min(len(next.text), l.Least), syntax.IsWordChar(r), r == '\n', next.threads)
				if !seen[key] {
					seen[key], queue = true, append(queue, next)
				}
			}
		}
	}
	return "", Empty
}

// excludesByLength reports whether all that a pattern matches is too short or too long for the language.
func (l Language) excludesByLength(source string) bool {
	shape := ShapeOf(source)
	return Valid(source) && (shape.Least > int64(l.Most) || shape.Most < int64(l.Least))
}

// compileAnywhere compiles a pattern that, as in a schema, may match anywhere in a string.
func compileAnywhere(pattern string) (*syntax.Prog, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	anything := &syntax.Regexp{Op: syntax.OpStar, Sub: []*syntax.Regexp{{Op: syntax.OpAnyChar}}}
	parts := []*syntax.Regexp{anything, parsed, anything}
	// Without the lead, a string that has gone wrong ends the search at once.
	if parsed.Op == syntax.OpConcat && parsed.Sub[0].Op == syntax.OpBeginText {
		parts = parts[1:]
	}
	return syntax.Compile((&syntax.Regexp{Op: syntax.OpConcat, Sub: parts}).Simplify())
}

type machine struct {
	// programs holds first those that are required to match, and then any that must not.
	programs []*syntax.Prog
	required int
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
		m.steps++
		if visited[pending[0]] {
			continue
		}
		visited[pending[0]] = true
		switch inst := &m.programs[i].Inst[pending[0]]; inst.Op {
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
		if slices.ContainsFunc(m.follow(p, i, noRune), func(inst *syntax.Inst) bool { return inst.Op == syntax.InstMatch }) != (i < m.required) {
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
		if len(threads) == 0 && i < m.required {
			return prefix{}, false
		}
		slices.Sort(threads)
		next.threads = append(next.threads, slices.Compact(threads))
	}
	return next, true
}

// representatives returns one character of each set that the patterns cannot tell apart, a readable one if there is any.
func (m *machine) representatives() []rune {
	candidates := []rune("a1A-._/: \n\x00")
	classes := map[string]*syntax.Inst{}
	// The copies of a repeated class share its runes, which may be thousands.
	shared := map[*rune]bool{}
	for _, program := range m.programs {
		for i := range program.Inst {
			inst := &program.Inst[i]
			if len(inst.Rune) > 0 && !shared[&inst.Rune[0]] {
				shared[&inst.Rune[0]] = true
				classes[fmt.Sprint(inst.Arg, inst.Rune)] = inst
			}
		}
	}
	// A set can begin only at an edge of a class, of the word characters, or of a letter's cases.
	edges := []rune("09AZ_az")
	for _, inst := range classes {
		edges = append(edges, inst.Rune...)
		if len(inst.Rune) == 1 {
			for folded := unicode.SimpleFold(inst.Rune[0]); folded != inst.Rune[0]; folded = unicode.SimpleFold(folded) {
				edges = append(edges, folded)
			}
		}
	}
	slices.Sort(edges)
	for _, edge := range slices.Compact(edges) {
		candidates = append(candidates, edge, min(edge+1, unicode.MaxRune))
	}
	ordered := slices.Collect(maps.Values(classes))
	seen := map[string]bool{}
	return slices.DeleteFunc(candidates, func(r rune) bool {
		m.steps += len(ordered)
		if m.steps > mostLanguageSteps {
			return false // The search ends before it uses these.
		}
		signature := fmt.Append(nil, syntax.IsWordChar(r), r == '\n')
		for _, inst := range ordered {
			signature = strconv.AppendBool(signature, inst.MatchRune(r))
		}
		repeated := seen[string(signature)]
		seen[string(signature)] = true
		return repeated
	})
}
