package engine_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/pkg/validation"
	"github.com/crdguard/crdguard/test/fixture"
)

func requireNoCrash(t *testing.T, seed int, findings []check.Finding) {
	t.Helper()
	if i := slices.IndexFunc(findings, func(f check.Finding) bool { return f.Check == engine.CheckCrashed.Name }); i >= 0 {
		t.Fatalf("seed %d: %s", seed, findings[i].Message)
	}
}

func TestVerdictIsUpstreamsOnGeneratedCRDs(t *testing.T) {
	e := engine.New(engine.Options{})
	accepted, refused := 0, 0
	for seed := range 1500 {
		g := fixture.NewGenerator(seed)
		g.Faults = float64(seed%3) * 0.08
		spec := g.Object(2)
		c := fixture.Decode(t, fixture.WithSpec(spec))
		var stored *crd.CRD
		if seed%4 == 0 {
			stored = fixture.Decode(t, fixture.WithSpec(g.Mutate(spec)))
			requireNoCrash(t, seed, e.Diff(t.Context(), c, stored, upgrade.Cluster{}))
		}
		requireNoCrash(t, seed, e.Check(c))
		got, want := e.Refusals(c, stored), validation.ServerErrors(c, stored)
		if (len(got) > 0) != (len(want) > 0) {
			t.Fatalf("seed %d: got the refusals %+v, and upstream %v\n%s", seed, got, want, crd.ShowWhole(spec))
		}
		if len(want) > 0 {
			refused++
		} else {
			accepted++
		}
	}
	if accepted < 300 || refused < 300 {
		t.Errorf("only %d accepted and %d refused CRDs were compared", accepted, refused)
	}
}

func TestFindingsAreTheSameOnEveryRun(t *testing.T) {
	e := engine.New(engine.Options{})
	for seed := range 300 {
		manifest := fixture.WithSpec(fixture.NewGenerator(seed).Object(3))
		if diff := cmp.Diff(e.Check(fixture.Decode(t, manifest)), e.Check(fixture.Decode(t, manifest))); diff != "" {
			t.Fatalf("seed %d: two runs differ:\n%s", seed, diff)
		}
	}
}
