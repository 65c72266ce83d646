package text_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/crdguard/crdguard/internal/core/text"
)

func TestCutStaysWithinItsLimitAndSplitsNoCharacter(t *testing.T) {
	whole := strings.Repeat("aé€", 5)
	for limit := range len(whole) + 1 {
		got := text.Cut(whole, limit)
		if len(got) > limit || !utf8.ValidString(got) || (got == whole) != (limit == len(whole)) {
			t.Errorf("Cut to %d gives %q", limit, got)
		}
	}
}

func TestShortenAtKeepsThePartInView(t *testing.T) {
	for before := range 150 {
		for _, after := range []int{0, 1, 20, 150} {
			whole := strings.Repeat("é", before) + "FAULT" + strings.Repeat("€", after)
			got := text.ShortenAt(whole, "FAULT")
			if !strings.Contains(got, "FAULT") || len(got) > 103 || !utf8.ValidString(got) || len(whole) <= 100 && got != whole {
				t.Fatalf("with %d characters before and %d after: %q", before, after, got)
			}
		}
	}
}

func TestShortenBothShowsTheDifference(t *testing.T) {
	shared := strings.Repeat("x", 300)
	a, b := text.ShortenBoth(shared+" < 5 "+shared, shared+" < 4 "+shared)
	if !strings.Contains(a, "< 5") || !strings.Contains(b, "< 4") {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestListQuotesAnEmptyName(t *testing.T) {
	if got, want := text.List([]string{"a", "", "b "}), `a, "" and "b "`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
