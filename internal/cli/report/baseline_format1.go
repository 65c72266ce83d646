package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// format1Place is all that format 1 says of a finding but its cause. The steps of Field are joined by dots.
type format1Place struct {
	Check  string       `json:"check"`
	CRD    string       `json:"crd"`
	File   string       `json:"file"`
	Object check.Object `json:"object"`
	Field  string       `json:"field"`
}

// format1Entry has for its cause a sentence, most often the finding's message as it then read.
type format1Entry struct {
	format1Place
	Sentence string         `json:"cause"`
	Severity check.Severity `json:"severity"`

	used bool
}

func (b *Baseline) readFormat1(content []byte) error {
	var file struct{ Findings []format1Entry }
	if err := json.Unmarshal(content, &file); err != nil {
		return err
	}
	b.format1 = map[format1Place][]*format1Entry{}
	for i := range file.Findings {
		entry := &file.Findings[i]
		b.format1[entry.format1Place] = append(b.format1[entry.format1Place], entry)
	}
	return nil
}

// coversByFormat1 looks for an entry at the finding's place whose sentence tells of its cause. It never reads the
// finding's message, which may have been reworded since.
func (b *Baseline) coversByFormat1(f *Finding, key baselineKey) bool {
	place := format1Place{key.Check, key.CRD, key.file, key.Object, f.Field}
	entries := b.format1[place]
	if strings.HasPrefix(f.Check, "upgrade-") && f.Severity < check.Error {
		// A change that was recorded as unverified may since be proved harmless, and so have another check.
		place.Check = "upgrade-unverified"
		entries = slices.Concat(entries, b.format1[place])
	}
	if len(entries) == 0 {
		return false
	}
	cause, _ := decodeList(key.Cause) // An empty cause has no parts.
	for _, entry := range entries {
		if f.Severity <= entry.Severity && tellsOf(entry.Sentence, f.Check, cause) {
			entry.used = true
			return true
		}
	}
	return false
}

// tellsOf reports whether a sentence of format 1 has the words for a cause's tag, and quotes its values.
func tellsOf(sentence, checkName string, cause []any) bool {
	if len(cause) == 0 {
		return true
	}
	tag, _ := cause[0].(string)
	switch {
	case checkName == "crd-refused":
		return ownRefusal.MatchString(sentence) || quotes(sentence, cause[len(cause)-1])
	case checkName == "cel-fails-to-run", checkName == "cel-message-fails":
		// One entry stood for all the rules that fail on a field in one way.
		return hasWords(sentence, failureWords, tag)
	case checkName == "input-invalid" && tag == "duplicate":
		return strings.HasPrefix(sentence, "duplicate key") && quotes(sentence, cause[1:])
	case checkName == "input-invalid":
		return !strings.HasPrefix(sentence, "duplicate key")
	case checkName == "upgrade-conversion-missing":
		return quotes(sentence, cause)
	case checkName == "upgrade-version-removed":
		return hasWords(sentence, changeWords, tag) && quotes(sentence, cause[1:])
	case tag == "pattern" && strings.HasPrefix(checkName, "upgrade-"):
		// The sentence ends in the whole pattern, with nothing before it.
		return strings.Contains(sentence, "pattern") && strings.HasSuffix(sentence, fmt.Sprint(cause[len(cause)-1]))
	case strings.HasPrefix(checkName, "upgrade-") && len(cause) > 1:
		// The second part is a digest.
		return hasWords(sentence, changeWords, tag) && quotes(sentence, cause[2:])
	case checkName == "stored-object-invalid", checkName == "cel-runtime-cost", checkName == "default-not-applied":
		return hasWords(sentence, otherWords, tag)
	default:
		return abridgedList.MatchString(sentence) || quotes(sentence, cause)
	}
}

// hasWords reports whether a sentence has the words for a tag. A tag that is not listed stands in it as it is.
func hasWords(sentence string, words map[string][]string, tag string) bool {
	if words[tag] == nil {
		return quotes(sentence, tag)
	}
	return slices.ContainsFunc(words[tag], func(phrase string) bool { return strings.Contains(sentence, phrase) })
}

// quotes reports whether a sentence shows a value: as JSON, as plain text, or item by item if it is a list.
func quotes(sentence string, value any) bool {
	if value == nil || shows(sentence, text.ShowWhole(value)) {
		return true
	}
	switch value := value.(type) {
	case string:
		return shows(sentence, value) || shows(sentence, strconv.Quote(value))
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !quotes(sentence, item) })
	default:
		return false
	}
}

// shows reports whether a sentence has a text, and not only as a part of a longer word or number. Sentences cut a
// long text short.
func shows(sentence, part string) bool {
	const longestWhole, keptOfLonger = 100, 90
	if len(part) > longestWhole {
		return strings.Contains(sentence, part[:keptOfLonger])
	}
	if part == "" {
		return true
	}
	for from := 0; ; from++ {
		offset := strings.Index(sentence[from:], part)
		if offset < 0 {
			return false
		}
		from += offset
		if !insideWord(sentence, from) && !insideWord(sentence, from+len(part)) {
			return true
		}
	}
}

// insideWord reports whether a place in a text lies between two letters or digits.
func insideWord(s string, at int) bool {
	return at > 0 && at < len(s) && isAlphanumeric(rune(s[at-1])) && isAlphanumeric(rune(s[at]))
}
