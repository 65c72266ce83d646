package engine_test

import (
	"testing"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestCorpusInstallsAndIsReviewedWhole(t *testing.T) {
	e := engine.New(engine.Options{})
	for _, manifest := range fixture.Corpus(t, "crds") {
		c, findings := e.Decode(manifest)
		for _, f := range append(findings, e.Check(c)...) {
			if f.Severity == check.Error || f.Check == engine.CheckCrashed.Name || f.Check == engine.SearchLimit.Name {
				t.Errorf("%s: %s[%s] %s: %s", f.CRD, f.Severity, f.Check, f.Field, f.Message)
			}
			t.Logf("%s\t%s\t%s\t%s\t%t\t%s", f.Severity, f.Check, f.CRD, f.Field, f.Witness != nil, f.Message)
		}
	}
}

// BenchmarkCorpus times the engine alone, as the webhook and the command line use it.
func BenchmarkCorpus(b *testing.B) {
	manifests := fixture.Corpus(b, "crds")
	e := engine.New(engine.Options{MinSeverity: check.Warning})
	b.ReportAllocs()
	for b.Loop() {
		for _, manifest := range manifests {
			c, _ := e.Decode(manifest)
			e.Check(c)
		}
	}
}
