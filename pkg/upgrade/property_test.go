package upgrade_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/pkg/validation"
	"github.com/crdguard/crdguard/test/fixture"
)

func isAccepted(c *crd.CRD) bool { return len(pass.Run(schema.Of(c), validation.Refused)) == 0 }

// isHarmed asks the write path, which shares nothing with the comparison of schemas.
func isHarmed(next *schema.Version, stored map[string]any) bool {
	read := runtime.DeepCopyJSON(stored)
	apiserver.Convert(next, read)
	next.Root().ApplyDefaults(read)
	lost := slices.ContainsFunc(jsonvalue.Changes(stored, read), func(c jsonvalue.Change) bool { return c.Removed })
	return lost || len(apiserver.Write(next, runtime.DeepCopyJSON(read), nil).Errors)+len(apiserver.Write(next, runtime.DeepCopyJSON(read), read).Errors) > 0
}

func TestSafeUpdatesHarmNothingAndHarmIsFound(t *testing.T) {
	safe, harmful := 0, 0
	for seed := range 2500 {
		g := fixture.NewGenerator(seed)
		before := g.Object(2)
		after := g.Mutate(before)
		old, next := fixture.Decode(t, fixture.WithSpec(before)), fixture.Decode(t, fixture.WithSpec(after))
		if !isAccepted(old) || !isAccepted(next) {
			continue
		}
		update := upgrade.Compare(next, old)
		calledSafe := len(update.Findings(t.Context(), upgrade.Cluster{})) == 0
		for range 25 {
			written := apiserver.Write(schema.Of(old).Versions[0], fixture.Widget("w", g.Value(before, 0.05)), nil)
			if len(written.Errors) > 0 || isHarmed(schema.Of(old).Versions[0], written.Stored) {
				continue
			}
			if !isHarmed(schema.Of(next).Versions[0], written.Stored) {
				if calledSafe && !jsonvalue.Equal(before, after) {
					safe++
				}
				continue
			}
			harmful++
			findings := update.Findings(t.Context(), upgrade.Cluster{Objects: upgrade.Supplied([]map[string]any{written.Stored})})
			if !slices.ContainsFunc(findings, func(f check.Finding) bool {
				return f.Affected != nil && f.Affected.Count == 1 && f.Check != upgrade.DefaultChanged.Name
			}) {
				t.Fatalf("seed %d: the harm is not found\nbefore %s\nafter  %s\nobject %s\nfindings %+v",
					seed, text.ShowWhole(before), text.ShowWhole(after), text.ShowWhole(written.Stored["spec"]), findings)
			}
		}
	}
	if safe < 1000 || harmful < 400 {
		t.Errorf("only %d objects met a safe update and %d a harmful one", safe, harmful)
	}
}
