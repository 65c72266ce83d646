package pattern_test

import (
	"testing"

	"github.com/crdguard/crdguard/internal/core/pattern"
)

func TestShortest(t *testing.T) {
	names := func(source string, least, most int) pattern.Language {
		l := pattern.ObjectNames(least, most)
		l.Patterns = append(l.Patterns, source)
		return l
	}
	for _, test := range []struct {
		language pattern.Language
		want     string
		result   pattern.Result
	}{
		{pattern.Language{Patterns: []string{`^v\d+\.\d+$`}, Most: 9}, "v1.1", pattern.Found},
		{pattern.Language{Patterns: []string{`b`, `^a`}, Least: 3, Most: 9}, "aab", pattern.Found},
		{pattern.Language{Patterns: []string{`(`}, Most: 9}, "", pattern.Undecided},
		{pattern.Language{Patterns: []string{`^[a-z]+$`}, Except: `^\w+\.?$`, Most: 99}, "", pattern.Empty},
		{pattern.Language{Patterns: []string{`^[a-z]+$`}, Except: `^[a-y]+$`, Most: 99}, "z", pattern.Found},
		{pattern.Language{Patterns: []string{`(?i)^k$`}, Except: `^[kK]$`, Most: 99}, "\u212a", pattern.Found},
		{names(`(?i)^GLOBAL$`, 0, 253), "global", pattern.Found},
		{names(`^[A-Z]`, 0, 253), "", pattern.Empty},
		{names(`_`, 0, 253), "", pattern.Empty},
		{names(`-$`, 0, 253), "", pattern.Empty},
		{names(`^abcd`, 0, 3), "", pattern.Empty},
		{names(``, 254, 300), "", pattern.Empty},
	} {
		if got, result, _ := test.language.Shortest(); got != test.want || result != test.result {
			t.Errorf("%+v: got %q and %d, want %q and %d", test.language, got, result, test.want, test.result)
		}
	}
}
