package pattern

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The parser merges the ranges of a class, so these read the source.
const (
	namedClass  = `\[:\^?[a-z]+:\]|\\[pP]\{[^}]*\}|\\[pP].|\\[dDsSwW]`
	oneInAClass = `\\x\{[^}]*\}|\\x..|\\[0-7]{1,3}|\\.|[^\]]`
)

var (
	classOrEscape = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?(\]?(?:` + namedClass + `|\\.|[^\]])*)\]`)
	classMember   = regexp.MustCompile(`(?s)` + namedClass + `|(^\]|` + oneInAClass + `)(?:-(` + oneInAClass + `))?`)
	// mayHaveOddRange passes over most patterns, whose only ranges are like a-z and 0-9.
	mayHaveOddRange = regexp.MustCompile(`[^0-9A-Za-z\[]-[^\]]|A-z`)
)

// member is one character, range or named class in a class.
type member struct {
	start int
	text  string
	// low and high are 0 for what is not written as a plain ASCII character.
	low, high byte
	isRange   bool
}

// AccidentalRange finds a class such as [a-z.-_], in which a hyphen that was meant for itself forms a range,
// or [A-z], which also has the punctuation between the cases.
func AccidentalRange(source string) (Mistake, bool) {
	if !mayHaveOddRange.MatchString(source) {
		return Mistake{}, false
	}
	var mistake Mistake
	var meant strings.Builder
	copied := 0
	for _, at := range classOrEscape.FindAllStringSubmatchIndex(source, -1) {
		if at[2] < 0 {
			continue
		}
		members := membersOf(source[at[2]:at[3]])
		for i, m := range members {
			if corrected := correctRange(members, i); corrected != "" {
				meant.WriteString(source[copied:at[2]+m.start] + corrected)
				copied = at[2] + m.start + len(m.text)
				if mistake.Part == "" {
					mistake.Part = m.text
				}
			}
		}
	}
	mistake.Meant = meant.String() + source[copied:]
	return mistake, mistake.Part != "" && Valid(mistake.Meant)
}

func membersOf(class string) []member {
	// A longer class is generated, and comparing its members with each other would be slow.
	const longestClass = 512
	if len(class) > longestClass {
		return nil
	}
	var members []member
	for _, at := range classMember.FindAllStringSubmatchIndex(class, -1) {
		m := member{start: at[0], text: class[at[0]:at[1]], isRange: at[4] >= 0}
		if at[2] >= 0 {
			m.low = plainCharacter(class[at[2]:at[3]])
			m.high = m.low
		}
		if m.isRange {
			m.high = plainCharacter(class[at[4]:at[5]])
		}
		members = append(members, m)
	}
	return members
}

func plainCharacter(written string) byte {
	if len(written) == 1 || len(written) == 2 && written[0] == '\\' && isPunctuation(written[1]) {
		return written[len(written)-1]
	}
	return 0
}

func isPunctuation(c byte) bool { return c >= ' ' && c <= '~' && !isAlphanumeric(c) }

func isAlphanumeric(c byte) bool { return unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) }

// correctRange returns what the i-th member of a class was meant to be, or nothing if it looks right.
func correctRange(members []member, i int) string {
	m := members[i]
	switch {
	case m.text == "A-z":
		return "A-Za-z"
	case !m.isRange || !isPunctuation(m.low) || m.low == '-' || m.low == '\\':
		return ""
	case cutsRangeApart(members, i), isPunctuation(m.high) && (repeatsOtherMembers(members, i) || joinsSeparators(members, i)):
		return strings.Replace(m.text, "-", `\-`, 1)
	default:
		return ""
	}
}

// cutsRangeApart recognises [+-0-9] and [_-a-z], where the range takes the start of the next one.
func cutsRangeApart(members []member, i int) bool {
	return strings.IndexByte("0Aa", members[i].high) >= 0 && i+2 < len(members) && members[i+1].text == "-"
}

// repeatsOtherMembers recognises [0-9/-:], where the range covers letters or digits that the class also lists.
func repeatsOtherMembers(members []member, i int) bool {
	m := members[i]
	if m.low <= '!' && m.high == '~' {
		return false // All of printable ASCII.
	}
	return slices.ContainsFunc(members, func(other member) bool {
		switch other.text {
		case `\d`:
			other.low, other.high = '0', '9'
		case `\w`:
			return m.low < '0' && m.high > '9' || m.low < 'A' && m.high > 'Z' || m.low < 'a' && m.high > 'z'
		}
		return isAlphanumeric(other.low) && isAlphanumeric(other.high) && m.low < other.low && other.high < m.high
	})
}

// joinsSeparators recognises [a-z+-.], which lists everyday separators and has no hyphen of its own.
// A class with several ranges of punctuation spells out parts of ASCII on purpose.
func joinsSeparators(members []member, i int) bool {
	const separators = "._/:+=@,*"
	m := members[i]
	if len(members) == 1 || strings.IndexByte(separators, m.low) < 0 || strings.IndexByte(separators, m.high) < 0 || m.text == ":-@" {
		return false
	}
	return !slices.ContainsFunc(members, func(other member) bool {
		return other != m && (other.low == '-' || other.isRange && (!isAlphanumeric(other.low) || !isAlphanumeric(other.high)))
	})
}
