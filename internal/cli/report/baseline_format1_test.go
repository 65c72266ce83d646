package report

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

// The baselines in testdata/format1 were written by the last release that wrote that format. They must not be regenerated.

func readFormat1(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", "format1", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// reportWith rewords all the findings, and reports them with a baseline.
func reportWith(t *testing.T, baseline string, findings []check.Finding) *Report {
	t.Helper()
	loaded, err := LoadBaseline(write(t, baseline))
	if err != nil {
		t.Fatal(err)
	}
	for i := range findings {
		findings[i].Message = "reworded"
	}
	c := NewCollector(Filter{MinSeverity: check.Note, FailOn: check.Error, Baseline: loaded})
	c.AddAt(manifest.Position{File: "a.yaml"}, findings)
	return c.Report()
}

func TestFormat1HidesTheFindingsOfTheCases(t *testing.T) {
	var baselines map[string]json.RawMessage
	if err := json.Unmarshal([]byte(readFormat1(t, "check-cases.json")), &baselines); err != nil {
		t.Fatal(err)
	}
	tried := 0
	for _, c := range fixture.Cases(t) {
		if baselines[c.Name] == nil {
			continue
		}
		findings := engine.New(engine.Options{Release: c.Release}).Check(fixture.DecodeFor(t, c.Manifest(t, "crd"), c.Release))
		if report := reportWith(t, string(baselines[c.Name]), findings); report.Baseline.Unused > 0 {
			t.Errorf("%s: %s leaves %+v", c.Name, baselines[c.Name], report.Findings)
		}
		tried++
	}
	if tried != len(baselines) {
		t.Errorf("tried %d of %d baselines", tried, len(baselines))
	}
}

// findingsFor runs what a baseline of testdata/format1 was written for, after an edit of the new CRD and the object.
func findingsFor(t *testing.T, baseline string, edit *strings.Replacer) []check.Finding {
	t.Helper()
	e := engine.New(engine.Options{})
	old := fixture.Decode(t, fixture.Parse(t, readFormat1(t, "old.yaml")))
	next := fixture.Decode(t, fixture.Parse(t, edit.Replace(readFormat1(t, "new.yaml"))))
	object := fixture.Parse(t, edit.Replace(readFormat1(t, "object.yaml")))
	switch baseline {
	case "diff.json":
		return e.Diff(t.Context(), next, old, upgrade.Cluster{})
	case "diff-objects.json":
		return e.Diff(t.Context(), next, old, upgrade.Cluster{Objects: upgrade.Supplied([]map[string]any{object})})
	default:
		_, findings := e.Object(next, object, nil)
		return findings
	}
}

func TestFormat1HidesWhatItRecordedAndNoMore(t *testing.T) {
	for _, test := range []struct {
		baseline, from, to string
		// want is the fields that are listed.
		want string
	}{
		{baseline: "diff.json"},
		{baseline: "diff-objects.json"},
		{baseline: "objects.json"},
		{"diff.json", "maximum: 32", "maximum: 3", "spec.bounded"},
		{"diff.json", "minimum: 1", "minimum: 32", "spec.bounded"},
		{"diff.json", "[Safe, Slow]", "[Safe]", "spec.listed"},
		{"diff.json", "default: west", "default: north", "spec.defaulted"},
		{"diff.json", "^[a-c]+$", "^[a-b]+$", "spec.matched"},
		{"diff.json", "self != 'x", "self != 'y", "spec.ruled"},
		{"diff.json", "retyped: {type: integer", "retyped: {type: boolean", "spec.retyped"},
		{"diff.json", ", shortNames: [wg]", "", "the CRD"},
		{"diff-objects.json", "maxLength: 8", "maxLength: 6", "spec.sized"},
		{"objects.json", "bounded: 64", "bounded: 0", "spec.bounded"},
		{"objects.json", "[80, 80]", "[80, 80, 81, 81]", "spec.ports.*"},
	} {
		report := reportWith(t, readFormat1(t, test.baseline), findingsFor(t, test.baseline, strings.NewReplacer(test.from, test.to)))
		var listed []string
		for _, f := range report.Findings {
			listed = append(listed, cmp.Or(f.Field, "the CRD"))
		}
		if got := strings.Join(listed, ", "); got != test.want {
			t.Errorf("%s with %q: listed %q, want %q", test.baseline, test.to, got, test.want)
		}
	}
}

func TestFormat1TellsApartTheFaultsOfAFile(t *testing.T) {
	const baseline = `{"version": 1, "findings": [
	  {"check": "input-invalid", "file": "a.yaml", "cause": "duplicate key \"name\"", "severity": "error"}]}`
	for _, test := range []struct {
		tag, key string
		hidden   int
	}{{"duplicate", "name", 1}, {"duplicate", "names", 0}, {"syntax", "", 0}} {
		f := check.Finding{Check: "input-invalid", Severity: check.Error}
		f.SetCause(test.tag, test.key)
		if got := reportWith(t, baseline, []check.Finding{f}).Baseline.Hidden; got != test.hidden {
			t.Errorf("%s: %d hidden", f.Cause, got)
		}
	}
}
