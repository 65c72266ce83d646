package message

import (
	"strings"
	"testing"
	"unicode/utf8"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/pkg/check"
)

func TestTheAPIServerPassesOnEveryWarningWhole(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")), rapid.IntRange(0, 200).Draw(t, "times"))
	})
	finding := rapid.Custom(func(t *rapid.T) check.Finding {
		return check.Finding{
			Check: "some-check", Severity: check.Warning,
			Field: text.Draw(t, "field"), Message: text.Draw(t, "message"), Note: text.Draw(t, "note"), Help: text.Draw(t, "help"),
			Affected: &check.Affected{Count: 9, Examples: []string{text.Draw(t, "object")}},
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		warnings := Warnings(text.Draw(t, "name"), rapid.SliceOfN(finding, 1, 20).Draw(t, "findings"))
		if !strings.Contains(warnings[0], "[some-check]") {
			t.Errorf("not even the first finding is shown: %q", warnings[0])
		}
		for _, warning := range warnings {
			if _, err := utilnet.NewWarningHeader(299, "", warning); err != nil {
				t.Errorf("%q would be dropped: %v", warning, err)
			}
		}
		if total := utf8.RuneCountInString(strings.Join(warnings, "")); total > 4096 {
			t.Errorf("the warnings have %d characters, and would be cut", total)
		}
	})
}

func TestALongHelpKeepsItsCommand(t *testing.T) {
	const command = "kubectl annotate crd widgets.example.com crdguard.io/accept=0123456789"
	if got := Describe(&check.Finding{Severity: check.Error, Help: strings.Repeat("long ", 1000) + command}); !strings.HasSuffix(got, command) {
		t.Errorf("the command is lost: %s", got)
	}
}

func TestSelect(t *testing.T) {
	got := Select([]check.Finding{{Severity: check.Warning}, {Severity: check.Note}, {Severity: check.Error}})
	if len(got) != 2 || got[0].Severity != check.Error || got[1].Severity != check.Warning {
		t.Errorf("want the error, then the warning; got %+v", got)
	}
}
