package text

import "testing"

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "",
		"größe  日本語 `a`":            "größe  日本語 `a`",
		"self.a &&  \n    self.b\n": "self.a && self.b",
		"\r\n::error::x\tb":         "::error::x b",
		"\x1b[2Jgone\a":             `\x1b[2Jgone\a`,
		"a\u202eb\u2028c\u009bd":    `a\u202eb\u2028c\u009bd`,
		"## a ##[error]b":           `## a \x23#[error]b`,
		"a\xffb":                    `a\ufffdb`,
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}
