package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/pkg/check"
)

// secondFormat is a baseline as users store it. Every later release must read it.
const secondFormat = `{
  "version": 2,
  "findings": [
    {
      "check": "input-invalid",
      "file": "a.yaml",
      "cause": [
        "syntax"
      ],
      "severity": "error"
    },
    {
      "check": "cost",
      "crd": "a.example.com",
      "path": [
        "spec",
        "a.b"
      ],
      "cause": [
        "self < 3",
        {
          "max": 9007199254740993
        }
      ],
      "severity": "warning"
    }
  ]
}
`

var (
	brokenFile = check.Finding{Check: "input-invalid", Severity: check.Error, Message: "broken", Cause: `["syntax"]`}
	costly     = check.Finding{
		Check: "cost", Severity: check.Warning, Message: "81%", CRD: "a.example.com",
		Field: "spec.a.b", Path: []string{"spec", "a.b"}, Cause: `["self < 3",{"max":9007199254740993}]`,
	}
)

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "baseline.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRecordBaseline(t *testing.T) {
	filter := usual
	filter.Record = true
	c, path := NewCollector(filter), write(t, `{"version": 1, "findings": []}`)
	c.AddAt(manifest.Position{File: "./a.yaml", Line: 3}, []check.Finding{costly, brokenFile, {Check: "mild", Severity: check.Note}})
	if err := c.Baseline().Save(path); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(path); string(text) != secondFormat || c.Report().Failed() {
		t.Errorf("failed is %t, and the file is %s", c.Report().Failed(), text)
	}
}

func TestBaselineHidesOnlyWhatItRecorded(t *testing.T) {
	reworded, worse, elsewhere := costly, costly, costly
	reworded.Message, reworded.Version = "90%", "v2"
	worse.Severity = check.Error
	elsewhere.SetField([]string{"spec", "a", "b"})
	for _, test := range []struct {
		file    string
		finding check.Finding
		hidden  int
	}{{"moved.yaml", reworded, 1}, {"a.yaml", worse, 0}, {"a.yaml", elsewhere, 0}, {"a.yaml", brokenFile, 1}, {"b.yaml", brokenFile, 0}} {
		filter := usual
		var err error
		if filter.Baseline, err = LoadBaseline(write(t, "\ufeff"+strings.NewReplacer("<", `\u003c`, "\n", "\r\n").Replace(secondFormat))); err != nil {
			t.Fatal(err)
		}
		c := NewCollector(filter)
		c.AddAt(manifest.Position{File: test.file, Line: 99}, []check.Finding{test.finding})
		if report := c.Report(); *report.Baseline != (BaselineUse{test.hidden, 2 - test.hidden}) || len(report.Findings) != 1-test.hidden {
			t.Errorf("%+v in %s: %+v, and %d listed", test.finding, test.file, report.Baseline, len(report.Findings))
		}
	}
}

func TestOtherFilesAreNeitherReadNorReplaced(t *testing.T) {
	for text, want := range map[string]string{
		"kind: CustomResourceDefinition": "is not a baseline",
		`{"findings": []}`:               "has no version",
		`{"version": 3, "findings": 1}`:  "needs a newer crdguard",
	} {
		path := write(t, text)
		_, loadErr := LoadBaseline(path)
		for _, err := range []error{loadErr, NewBaseline().Save(path)} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", text, err, want)
			}
		}
		if after, _ := os.ReadFile(path); string(after) != text {
			t.Errorf("%s became %s", text, after)
		}
	}
}
