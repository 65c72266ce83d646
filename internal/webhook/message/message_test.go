package message

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	admissionv1 "k8s.io/api/admission/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/test/seeded"
)

func TestTheAPIServerPassesOnEveryWarningWhole(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")), rapid.IntRange(0, 200).Draw(t, "times"))
	})
	finding := rapid.Custom(func(t *rapid.T) check.Finding {
		return check.Finding{
			Check:    rapid.SampledFrom([]string{"some-check", "upgrade-some-check"}).Draw(t, "check"),
			Severity: rapid.SampledFrom([]check.Severity{check.Warning, check.Error}).Draw(t, "severity"),
			Field:    text.Draw(t, "field"), Message: text.Draw(t, "message"), Note: text.Draw(t, "note"), Help: text.Draw(t, "help"),
			Affected: &check.Affected{Count: 9, Examples: []string{text.Draw(t, "object")}},
		}
	})
	seeded.Check(t, func(t *rapid.T) {
		warnings := Warnings(text.Draw(t, "name"), rapid.SliceOfN(finding, 1, 20).Draw(t, "findings"))
		if !strings.Contains(warnings[0], "some-check]") {
			t.Errorf("no finding is shown: %q", warnings[0])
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

func repeated(count int, finding check.Finding) (findings []check.Finding) {
	for i := range count {
		finding.Version, finding.Field = "v1", fmt.Sprintf("spec.f%d", i)
		findings = append(findings, finding)
	}
	return findings
}

func TestAnInstallerGetsOneLineOfEachKind(t *testing.T) {
	findings := slices.Concat(
		repeated(40, check.Finding{Check: "upgrade-breaking", Severity: check.Warning}),
		repeated(9, check.Finding{Check: "upgrade-default-changed", Severity: check.Warning}),
		repeated(1, check.Finding{Check: "upgrade-clients-broken", Severity: check.Warning, Message: "it is gone", Help: "keep it"}),
		repeated(1, check.Finding{Check: "one-fault", Severity: check.Warning}),
		repeated(2, check.Finding{Check: "another-fault", Severity: check.Warning}),
	)
	wanted := []string{
		`^a\.b has 40 breaking changes .* at v1 spec.f3 and 36 more; .crdguard diff OLD NEW`,
		`^a\.b has 9 .*warning\[upgrade-default-changed\].* and 5 more; .crdguard diff OLD NEW`,
		`^a\.b v1 spec.f0: crdguard warning\[upgrade-clients-broken\]: it is gone; help: keep it$`,
		`^a\.b has 3 warnings about the schema: crdguard warning\[one-fault\].*\[another-fault\] at v1 spec.f1; .*crdguard audit a\.b`,
	}
	matches := func(pattern, line string) bool { return regexp.MustCompile(pattern).MatchString(line) }
	if got := Warnings("a.b", findings); !slices.EqualFunc(wanted, got, matches) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestTheAcceptCommandIsPrintedOnceAndWhole(t *testing.T) {
	command := "kubectl annotate crd " + strings.Repeat("a", 253) + " crdguard.io/accept=" + strings.Repeat("t", 2000)
	harm := check.Finding{Check: "upgrade-data-lost", Severity: check.Error, Help: strings.Repeat("long ", 1000)}
	harm.SetAcceptCommand(command)
	errs := repeated(MaxErrors+5, harm)
	// A schema's own text cannot pass for the command.
	errs = append(errs, check.Finding{Check: "default-invalid", Severity: check.Error, Help: "to go ahead anyway: rm -r"})
	denial := Denial(admissionv1.Update, "a.b", errs)
	if strings.Count(denial, "kubectl annotate") != 1 || !strings.Contains(denial, "\n  "+command+"\n") {
		t.Errorf("got %s", denial)
	}
}

func TestADeniedDeletionFirstWarnsWhoeverAskedForNone(t *testing.T) {
	denial := Denial(admissionv1.Delete, "a.b", []check.Finding{{Check: "crd-deleted", Severity: check.Error}})
	if !strings.HasPrefix(denial, "if you did not ask to delete this CRD, do not accept") {
		t.Errorf("got %s", denial)
	}
}

func TestNoArrangementOfWordsTriggersFlux(t *testing.T) {
	words := rapid.SliceOf(rapid.SampledFrom([]string{"is", "this", "immutable", "field", " ", "\n", "\t", "\f", "-"}))
	seeded.Check(t, func(t *rapid.T) {
		answer := WithoutForceTriggers(strings.Join(words.Draw(t, "words"), ""))
		if ssaerrors.IsImmutableError(errors.New(answer)) {
			t.Errorf("Flux matches %q", answer)
		}
	})
}

func TestSelect(t *testing.T) {
	got := Select([]check.Finding{{Severity: check.Warning}, {Severity: check.Note}, {Severity: check.Error}})
	if len(got) != 2 || got[0].Severity != check.Error || got[1].Severity != check.Warning {
		t.Errorf("want the error, then the warning; got %+v", got)
	}
}
