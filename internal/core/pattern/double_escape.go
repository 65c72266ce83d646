package pattern

import (
	"regexp"
	"strings"
)

// The parser keeps no trace of how a character was written, so these read the source.
var (
	escape = regexp.MustCompile(`(?s)\\.`)
	// meantAsEscape is what follows a doubled backslash that was meant to be a single one.
	meantAsEscape = regexp.MustCompile(`^(\.($|[^*+])|[dDwWsS]($|[^A-Za-z])|[pP]\{|[-+*/|])`)
	// eitherWay follows real backslashes about as often.
	eitherWay = regexp.MustCompile(`^([?$^(){}\[\]]|[bnrt]($|[^A-Za-z]))`)
	// aboutBackslashes marks a pattern for Windows paths, or one for quoted text such as ([^"\\]|\\.)*.
	aboutBackslashes = regexp.MustCompile(`(^\^?[A-Za-z]|\]):\\\\[^/d]|[(|:]\\\\\.[|)].*\[\^|\[\^.*[(|]\\\\\.[|)]`)
)

func halveBackslashes(source string) string { return strings.ReplaceAll(source, `\\`, `\`) }

// DoubleEscape finds a pattern such as \d+\\.\d+, which asks for a backslash where an escape was meant.
// One doubled backslash that looks real clears the whole pattern.
func DoubleEscape(source string) (Mistake, bool) {
	if !strings.Contains(source, `\\`) || aboutBackslashes.MatchString(source) {
		return Mistake{}, false
	}
	mistake := Mistake{Meant: halveBackslashes(source)}
	for _, at := range escape.FindAllStringIndex(source, -1) {
		switch rest := source[at[1]:]; {
		case source[at[0]:at[1]] != `\\`, eitherWay.MatchString(rest):
		case !meantAsEscape.MatchString(rest):
			return Mistake{}, false
		case mistake.Part == "":
			mistake.Part = `\\` + rest[:1]
		}
	}
	unpaired := strings.Count(source, `\\[`) != strings.Count(source, `\\]`)
	return mistake, mistake.Part != "" && !unpaired && Valid(mistake.Meant)
}
