package engine_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

var update = flag.Bool("update", false, "rewrite the findings.txt of each case")

// reviewCase reviews one of a case's CRDs, "crd" or "fixed", in the way that its case.yaml asks for.
func reviewCase(t *testing.T, c fixture.Case, name string) []check.Finding {
	t.Helper()
	e := engine.New(engine.Options{Release: c.Release})
	manifest, old := c.Manifest(t, name), c.Manifest(t, "old")
	next, findings := e.Decode(manifest)
	request := engine.Request{New: next}
	if c.ViaDiff || old != nil {
		request.Phase = engine.Installing
	}
	if old != nil {
		request.Old = fixture.DecodeFor(t, old, c.Release)
	}
	if old != nil && !c.NoObjects {
		request.Cluster.Objects = upgrade.Supplied([]map[string]any{storedObject(t, c)})
	}
	if neighbour := c.Manifest(t, "neighbour"); neighbour != nil {
		request.Neighbours = []*apiextensionsv1.CustomResourceDefinition{fixture.Decode(t, neighbour).Definition()}
	}
	findings = append(findings, e.Review(t.Context(), request).Findings...)
	expectIdentitiesOfData(t, findings, manifest, old)
	return findings
}

// storedObject returns a case's object with the defaults of the CRD that it was stored under.
func storedObject(t *testing.T, c fixture.Case) map[string]any {
	t.Helper()
	object := c.Manifest(t, "object")
	_, version, _ := strings.Cut(fmt.Sprint(object["apiVersion"]), "/")
	fixture.SchemaFor(t, c.History(t)[0], c.Release).Version(version).Root().ApplyDefaults(object)
	return object
}

// describe gives each finding a line that has its severity and identity, and none of its wording.
func describe(file string, findings []check.Finding) string {
	if len(findings) == 0 {
		return file + ": nothing\n"
	}
	var lines []string
	for _, f := range findings {
		line := fmt.Sprintf("%s: %s[%s] %s %s", file, f.Severity, f.Check, f.Field, text.Shorten(f.Cause))
		if f.Confined {
			line += " confined"
		}
		if f.Witness != nil {
			line += " witness"
		}
		lines = append(lines, text.OneLine(line)+"\n")
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func expectExactly(t *testing.T, c fixture.Case, got string) {
	t.Helper()
	path := filepath.Join(c.Folder, "findings.txt")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("findings.txt (-missing +surplus):\n%s", diff)
	}
}

// The tests of case.yaml keep -update from recording a wrong verdict.
func TestCasesGetExactlyTheirFindings(t *testing.T) {
	for _, c := range fixture.Cases(t) {
		t.Run(c.Name, func(t *testing.T) {
			faulty, fixed := reviewCase(t, c, "crd"), reviewCase(t, c, "fixed")
			expectExactly(t, c, describe("crd.yaml", faulty)+describe("fixed.yaml", fixed))
			if c.NeedsCluster {
				return // Files do not show the fault, so the tests on a cluster hold it to case.yaml.
			}
			if (engine.Verdict{Findings: fixed}).Denied() {
				t.Errorf("fixed.yaml gets an error: %s", checksOf(fixed))
			}
			added := slices.DeleteFunc(faulty, func(f check.Finding) bool {
				return slices.ContainsFunc(fixed, func(other check.Finding) bool { return other.Identity() == f.Identity() })
			})
			if len(added) == 0 {
				t.Fatal("crd.yaml gets nothing that fixed.yaml does not")
			}
			worst := slices.MaxFunc(added, func(a, b check.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
			if worst.Severity.String() != c.Severity || !fixture.Near(worst.Field, c.Field) {
				t.Errorf("got %s at %q, want %s at %q", worst.Severity, worst.Field, c.Severity, c.Field)
			}
		})
	}
}

func TestCasesThatOnlyLookFaultyPass(t *testing.T) {
	for _, c := range fixture.Traps(t) {
		t.Run(c.Name, func(t *testing.T) {
			findings := reviewCase(t, c, "fixed")
			expectExactly(t, c, describe("fixed.yaml", findings))
			for _, f := range findings {
				if f.Severity > c.Allow {
					t.Errorf("got %s[%s] %s: %s", f.Severity, f.Check, f.Field, f.Message)
				}
			}
		})
	}
}
