package check_test

import (
	"testing"

	"github.com/crdguard/crdguard/pkg/check"
)

func finding(message string, path []string, cause ...any) check.Finding {
	f := check.Finding{Check: "some-check", Severity: check.Warning, Message: message}
	f.SetField(path)
	f.SetCause(cause...)
	return f
}

func TestMergeGoesByDataAndNotByWording(t *testing.T) {
	base := finding("too low", []string{"a", "b"}, "minimum", 1)
	fieldAlone := base
	fieldAlone.Path = nil
	for name, test := range map[string]struct {
		other check.Finding
		want  int
	}{
		"reworded":        {finding("below its bound", []string{"a", "b"}, "minimum", 1), 1},
		"without a Path":  {fieldAlone, 1},
		"a key with dots": {finding("too low", []string{"a.b"}, "minimum", 1), 2},
		"another value":   {finding("too low", []string{"a", "b"}, "minimum", 2), 2},
		"another type":    {finding("too low", []string{"a", "b"}, "minimum", "1"), 2},
	} {
		if got := check.Merge([]check.Finding{base, test.other}); len(got) != test.want || test.other.Field != "a.b" {
			t.Errorf("%s: got %+v, want %d findings at a.b", name, got, test.want)
		}
	}
}

func TestMergeKeepsTheFindingThatIsNotConfined(t *testing.T) {
	open := finding("in the storage version", []string{"a"})
	confined := open
	confined.Confined = true
	for _, findings := range [][]check.Finding{{open, confined}, {confined, open}} {
		if got := check.Merge(findings); len(got) != 1 || got[0].Confined {
			t.Errorf("got %+v", got)
		}
	}
}
