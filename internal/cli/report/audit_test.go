package report

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

func fleetAudit(filter Filter) *Report {
	all := NewCollector(filter)
	eu := all.InContext("eu")
	eu.ReadCluster(Cluster{Context: "eu", Server: "https://eu.example.com", Version: "v1.34.3", Release: "1.34"})
	eu.Add([]check.Finding{
		{Check: "of-schema", Severity: check.Warning, Message: "a vendor's slip", CRD: "a.example.com"},
		{Check: "of-state", Severity: check.Warning, Message: "half migrated", CRD: "a.example.com"},
		{Check: "of-schema", Severity: check.Error, Message: "broken", CRD: "z.example.com"},
	})
	eu.Audited("a.example.com", 3, false)
	eu.Audited("z.example.com", 0, false)
	us := all.InContext("us")
	us.ReadCluster(Cluster{Context: "us", Server: "https://us.example.com"})
	us.Incomplete(errors.New("connection refused"))

	report := all.Report()
	report.Checks = []*pass.Check{{Name: "of-schema", Run: func(*pass.Pass) {}}, {Name: "of-state"}}
	report.Time, report.Version, report.FoldSchemaWarnings = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), "v1.2.3", true
	return report
}

func TestAnAuditLeadsWithErrorsAndFoldsSchemaWarnings(t *testing.T) {
	const want = `Reported by crdguard v1.2.3 at 2026-01-02T03:04:05Z.
Cluster eu at https://eu.example.com: Kubernetes v1.34.3, reviewed as 1.34.
Cluster us at https://us.example.com: not reached.

error[of-schema]: broken
  --> eu: z.example.com

warning[of-state]: half migrated
  --> eu: a.example.com

CONTEXT  CRD            OBJECTS  ERRORS  WARNINGS  NOTES  SCHEMA WARNINGS
eu       a.example.com  3        0       2         0      of-schema (1)
eu       z.example.com  0        1       0         0

Checked 2 CRDs and 3 objects: 1 error, 2 warnings.
Only in the table: 1 warning about schemas; name a CRD, or give --min-severity warning, to read them.
Incomplete: us: connection refused
`
	if got := render(t, fleetAudit(usual), Text, false); got != want {
		t.Errorf("got:\n%s", got)
	}
	failing := fleetAudit(Filter{MinSeverity: check.Warning, FailOn: check.Warning})
	if got := render(t, failing, Text, false); !strings.Contains(got, "a vendor's slip") {
		t.Errorf("a warning that fails the run is not listed:\n%s", got)
	}
}

func TestEveryFormatSaysWhichClusterAndWhen(t *testing.T) {
	for _, format := range Formats {
		got := render(t, fleetAudit(usual), format, false)
		for _, want := range []string{"eu.example.com", "v1.34.3", "2026-01-02T03:04:05", "connection refused"} {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q:\n%s", format, want, got)
			}
		}
	}
}

func TestEachSARIFResultOfAClusterHasAFile(t *testing.T) {
	got := render(t, fleetAudit(usual), SARIF, false)
	var document any
	if err := json.Unmarshal([]byte(got), &document); err != nil {
		t.Fatal(err)
	}
	if err := sarifSchema(t).Validate(document); err != nil {
		t.Fatal(err)
	}
	if strings.Count(got, `"uri": "cluster/eu/customresourcedefinitions/`) != 3 {
		t.Errorf("got:\n%s", got)
	}
}

func TestAWitnessOfSeveralWritesShowsEach(t *testing.T) {
	steps := []object{{"spec": object{"a": int64(1)}}, {"spec": object{}}}
	f := Finding{Finding: check.Finding{Message: "m", Witness: steps[1], WitnessSteps: steps}}
	if got, want := f.Plain(), "m\nwitness: 1. create {spec: {a: 1}}\nwitness: 2. update {spec: {}}"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
