package engine_test

import (
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/pkg/validation"
	"github.com/crdguard/crdguard/test/fixture"
)

func judgeCase(t *testing.T, c fixture.Case, name string) []check.Finding {
	t.Helper()
	e := engine.New(engine.Options{Release: c.Release})
	next := fixture.DecodeFor(t, c.Manifest(t, name), c.Release)
	if old := c.Manifest(t, "old"); old != nil {
		objects := upgrade.Supplied([]map[string]any{c.Manifest(t, "object")})
		return e.Diff(t.Context(), next, fixture.DecodeFor(t, old, c.Release), upgrade.Cluster{Objects: objects})
	}
	findings := e.Check(next)
	if neighbour := c.Manifest(t, "neighbour"); neighbour != nil {
		others := []*apiextensionsv1.CustomResourceDefinition{fixture.Decode(t, neighbour).Definition()}
		findings = append(findings, e.Conflicts(next.Definition(), others)...)
	}
	return findings
}

func TestCasesAreFoundAndTheirMendedFormsPass(t *testing.T) {
	for _, c := range fixture.Cases(t) {
		if c.NeedsCluster {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			mended := judgeCase(t, c, "fixed")
			for _, f := range mended {
				// One mended form still adds a rule, which is breaking for manifests.
				if f.Severity > check.Note && f.Check != upgrade.Breaking.Name && f.Check != validation.TooLargeToApply.Name {
					t.Errorf("the mended form gets %s[%s]: %s", f.Severity, f.Check, f.Message)
				}
			}
			findings := slices.DeleteFunc(judgeCase(t, c, "crd"), func(f check.Finding) bool {
				return slices.ContainsFunc(mended, func(other check.Finding) bool { return other.Identity() == f.Identity() })
			})
			for _, f := range findings {
				t.Logf("%s[%s] %s: %s\n\tnote: %s\n\thelp: %s\n\twitness: %t", f.Severity, f.Check, f.Field, f.Message, f.Note, f.Help, f.Witness != nil)
			}
			if len(findings) == 0 {
				t.Fatal("nothing found")
			}
			worst := slices.MaxFunc(findings, func(a, b check.Finding) int { return int(a.Severity - b.Severity) })
			if worst.Severity.String() != c.Severity || !fixture.Near(worst.Field, c.Field) {
				t.Errorf("got %s at %q, want %s at %q", worst.Severity, worst.Field, c.Severity, c.Field)
			}
		})
	}
}
