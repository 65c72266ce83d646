package celsyntax

import "math"

// decisionPath is the sequence of decisions that makes one scenario. Advancing it visits them all, depth first.
type decisionPath struct {
	decisions []decision
	// made counts the decisions that the current scenario has used.
	made int
}

type decision struct{ taken, options int }

// decide returns which of some options the current scenario takes.
func (p *decisionPath) decide(options int) int {
	if p.made == len(p.decisions) {
		p.decisions = append(p.decisions, decision{options: options})
	}
	p.made++
	return p.decisions[p.made-1].taken
}

// advance moves on to the next scenario. It is false after the last.
func (p *decisionPath) advance() bool {
	p.made = 0
	for len(p.decisions) > 0 {
		last := &p.decisions[len(p.decisions)-1]
		last.taken++
		if last.taken < last.options {
			return true
		}
		p.decisions = p.decisions[:len(p.decisions)-1]
	}
	return false
}

// scenario holds the answers to what the rules have asked about an object so far. Each question is
// decided when it is first asked, and keeps its answer.
type scenario struct {
	path    *decisionPath
	answers map[string]int
	// numbers and texts hold what is known of whole numbers and of strings, and lists of lists and maps, by name.
	numbers map[string]wholeRange
	texts   map[string]textFacts
	lists   map[string]*listFacts
	// contradictory is set once the answers fit no object.
	contradictory bool

	steps, mostSteps int
}

func newScenario(path *decisionPath, mostSteps int) *scenario {
	return &scenario{
		path: path, mostSteps: mostSteps,
		answers: map[string]int{}, numbers: map[string]wholeRange{}, texts: map[string]textFacts{}, lists: map[string]*listFacts{},
	}
}

func (s *scenario) outOfSteps() bool { return s.steps > s.mostSteps }

// decide picks one of some options. A contradictory scenario is not split further.
func (s *scenario) decide(options int) int {
	if s.contradictory || options == 1 {
		return 0
	}
	return s.path.decide(options)
}

// answer returns which of some options is the answer to a question.
func (s *scenario) answer(question string, options int) int {
	taken, asked := s.answers[question]
	if !asked {
		taken = s.decide(options)
		s.answers[question] = taken
	}
	return taken
}

// isSo answers a question with yes or no.
func (s *scenario) isSo(question string) bool { return s.answer(question, 2) == 1 }

// wholeRange is the whole numbers from least to most, both included.
type wholeRange struct{ least, most int64 }

var anyWhole = wholeRange{math.MinInt64, math.MaxInt64}

// order decides whether a number is below, at or above a constant, which gives -1, 0 or 1. The number
// lies within limits.
func (s *scenario) order(name string, limits wholeRange, constant int64) int {
	known, asked := s.numbers[name]
	if !asked {
		known = limits
	}
	type part struct {
		order int
		wholeRange
	}
	var parts []part
	if known.least < constant {
		parts = append(parts, part{-1, wholeRange{known.least, min(known.most, constant-1)}})
	}
	if known.least <= constant && constant <= known.most {
		parts = append(parts, part{0, wholeRange{constant, constant}})
	}
	if known.most > constant {
		parts = append(parts, part{1, wholeRange{max(known.least, constant+1), known.most}})
	}
	if len(parts) == 0 {
		s.contradictory = true
		return 0
	}
	taken := parts[s.decide(len(parts))]
	s.numbers[name] = taken.wholeRange
	return taken.order
}

// textFacts is what a scenario has decided about a string.
type textFacts struct {
	// equals is the constant that the string is, or nil.
	equals *string
	// differsFrom has the constants that it is not.
	differsFrom map[string]bool
}

// isText decides whether a string is a constant that its schema allows. enumSize is zero if it has no enum.
func (s *scenario) isText(name, constant string, enumSize int) bool {
	facts := s.texts[name]
	if facts.equals != nil {
		return *facts.equals == constant
	}
	if facts.differsFrom[constant] {
		return false
	}
	isLastOfEnum := len(facts.differsFrom)+1 == enumSize
	if isLastOfEnum || s.decide(2) == 1 {
		s.texts[name] = textFacts{equals: &constant}
		return true
	}
	if facts.differsFrom == nil {
		facts.differsFrom = map[string]bool{}
	}
	facts.differsFrom[constant] = true
	s.texts[name] = facts
	return false
}
