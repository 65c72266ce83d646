package pattern_test

import (
	"testing"

	"github.com/crdguard/crdguard/internal/core/pattern"
)

// expectMeant holds a finder to a table of patterns and what they were meant to be, which is empty for a correct one.
func expectMeant(t *testing.T, find func(string) (pattern.Mistake, bool), table map[string]string) {
	t.Helper()
	for source, want := range table {
		mistake, found := find(source)
		if !pattern.Valid(source) || found != (want != "") || found && mistake.Meant != want {
			t.Errorf("%s (valid: %t): got %t and %+v, want %q", source, pattern.Valid(source), found, mistake, want)
		}
	}
}

func TestMatchesEverything(t *testing.T) {
	expectMeant(t, pattern.MatchesEverything, map[string]string{
		`[a-z]*`: `^[a-z]*$`, `^[a-z]*`: `^[a-z]*$`, `\d*$`: `^\d*$`, `a|b|`: `^(a|b|)$`, `.{0,63}`: `^.{0,63}$`, `(ab)?`: `^(ab)?$`,
		`^[a-z]*$`: "", `.*`: "", `^(.*)`: "", `[\s\S]*`: "", `(?s).*$`: "", `^`: "", `@`: "", `[a-z]+`: "", `^$|a`: "", `\b`: "",
	})
}

func TestAlternationEscapesAnchors(t *testing.T) {
	expectMeant(t, pattern.AlternationEscapesAnchors, map[string]string{
		`^a|b$`: `^(a|b)$`, `^ab|cd|ef$`: `^(ab|cd|ef)$`, `^([0-9]+s)|(Never)$`: `^(([0-9]+s)|(Never))$`, `^a$|bc|^d$`: `^(a$|bc|^d)$`,
		`^(a|b)$`: "", `^a$|^b$`: "", `^$|^[a-z]+$`: "", `^/|^none$`: "", `^$|\.yaml$`: "", `^https://|\.local$`: "", `a|b`: "", `^[a|b]+$`: "",
	})
}

func TestDoubleEscape(t *testing.T) {
	expectMeant(t, pattern.DoubleEscape, map[string]string{
		`^\\d+$`: `^\d+$`, `^\d+(\\.\d+)?$`: `^\d+(\.\d+)?$`, `^[\\w-]+$`: `^[\w-]+$`, `^\\+[0-9]+$`: `^\+[0-9]+$`,
		`^(\\*\\.)?[a-z]+$`: `^(\*\.)?[a-z]+$`, `^https:\\/\\/`: `^https:\/\/`, `^\\[\\d+\\]$`: `^\[\d+\]$`, `^\\p{L}+$`: `^\p{L}+$`,
		`^(?:[^"\\]|\\.)*$`: "", `^([^\\/]|\\.)*$`: "", `^(\\.|[^\\,])*$`: "", `^[A-Z]:\\[\w\\]*$`: "", `^\w+\\\w+$`: "", `^[A-Z]:\\.*$`: "",
		`^C:\\d$|^C:\\data$`: "", `^\\\\[a-z]+\\.+$`: "", `^[a-z]+\\[a-z]+$`: "", `^dir\\?$`: "", `^[^\\]+$`: "", `^\d+\.\d+$`: "",
	})
}

func TestAccidentalRange(t *testing.T) {
	expectMeant(t, pattern.AccidentalRange, map[string]string{
		`^[0-9,/-:]+$`: `^[0-9,/\-:]+$`, `[a-z.-_]`: `[a-z.\-_]`, `[\w\.-_]`: `[\w\.\-_]`, `[a-z+-.]`: `[a-z+\-.]`, `[A-z]`: `[A-Za-z]`,
		`[+-0-9]`: `[+\-0-9]`, `[a-z_-~]`: `[a-z_\-~]`, `[^a-zA-Z$-_]`: `[^a-zA-Z$\-_]`, `[A-z][a-z.-/]`: `[A-Za-z][a-z.\-/]`,
		`[ -~]`: "", `[!-~]`: "", `[\w -~]`: "", `[!#-'*+.0-9A-Z^-z|~-]`: "", "[!-/:-@[-`{-~]": "", `[ -!#-\[\]-~]`: "", `[\x20-\x7e]`: "",
		`[a-z0-9-_]`: "", `[a-z.\-_]`: "", `[-._a-z]`: "", `\[.-_\]`: "", `a.-_`: "", `[*-/]`: "", `[\w-.]`: "", `[[:alpha:]-_]`: "", `[!-9;-~]`: "",
	})
}
