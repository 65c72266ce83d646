package engine_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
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
		got, want := review(t, e, engine.Mutating, stored, c), validation.ServerErrors(schema.Of(c), schema.Of(stored))
		if (len(got) > 0) != (len(want) > 0) {
			t.Fatalf("seed %d: got the refusals %+v, and upstream %v\n%s", seed, got, want, text.ShowWhole(spec))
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

func TestOneCRDCanBeReviewedFromManyGoroutines(t *testing.T) {
	e := engine.New(engine.Options{})
	for seed := range 60 {
		g := fixture.NewGenerator(seed)
		spec := g.Object(3)
		value := g.Value(spec, 0.05)
		describe := func(c *crd.CRD) string {
			_, findings := e.Object(c, runtime.DeepCopyJSON(fixture.Widget("w", value)), nil)
			return checksOf(slices.Concat(review(t, e, engine.Mutating, nil, c), review(t, e, engine.Validating, nil, c), findings))
		}
		shared, results := fixture.Decode(t, fixture.WithSpec(spec)), make([]string, 4)
		var reviews sync.WaitGroup
		for i := range results {
			reviews.Go(func() { results[i] = describe(shared) })
		}
		reviews.Wait()
		if want := describe(fixture.Decode(t, fixture.WithSpec(spec))); slices.ContainsFunc(results, func(got string) bool { return got != want }) {
			t.Fatalf("seed %d: got %q, want %q from each", seed, results, want)
		}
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

// A false denial stops a release, so each error that calls a field impossible is tried against many objects.
func TestNoValidObjectHasAFieldThatIsCalledImpossible(t *testing.T) {
	e := engine.New(engine.Options{MinSeverity: check.Error})
	tried := 0
	for seed := range 3000 {
		g := fixture.NewGenerator(seed)
		spec := g.Object(1)
		c := fixture.Decode(t, fixture.WithSpec(spec))
		for _, f := range review(t, e, engine.Validating, nil, c) {
			at := fieldpath.Pointer(strings.Split(f.Field, "."))
			if f.Check == "default-conflict" {
				at = at[:len(at)-1]
			}
			if f.Severity < check.Error || !strings.HasSuffix(f.Check, "-impossible") && f.Check != "default-conflict" || strings.HasPrefix(f.Check, "metadata") {
				continue
			}
			tried++
			for range 50 {
				outcome := apiserver.Server{CRD: schema.Of(c)}.Apply(t.Context(), fixture.Widget("w", g.Value(spec, 0.02)), nil)
				value, _ := at.Get(outcome.Stored)
				// The API server takes a list for a string that has a format, which is of no use to anyone.
				n, _ := schema.Of(c).Versions[0].Root().Follow(at)
				if _, isList := value.([]any); value != nil && len(outcome.Errors) == 0 && (!isList || n.Type != "string") {
					t.Fatalf("seed %d: %s, yet %s is valid\n%s", seed, f.Message, text.ShowWhole(outcome.Stored["spec"]), text.ShowWhole(spec))
				}
			}
		}
	}
	if tried < 100 {
		t.Errorf("only %d errors were tried", tried)
	}
}
