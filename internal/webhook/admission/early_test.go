package admission

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/crdguard/crdguard/pkg/engine"
)

// afterExplaining returns a guard that has explained a review, and has done all the work that follows from it.
func afterExplaining(t *testing.T, options Options, review string) *Guard {
	t.Helper()
	guard := NewGuard(options)
	want(t, ask(t.Context(), t, guard.Explainer(), review), 200, "")
	synctest.Wait()
	return guard
}

func TestAWriteThatNeedsNoObjectsIsReviewedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for review, code := range map[string]int32{creating(roomy): 200, creating(badDefault): 403, updating(tighter, roomy): 200} {
			guard := afterExplaining(t, testOptions(engine.Enforce), review)
			occupy(guard.workers)
			filledIn := strings.Replace(review, `"metadata": {`, `"metadata": {"uid": "1", "generation": 1, `, 1)
			if got := ask(t.Context(), t, guard.Enforcer(), filledIn).Result; got.Code != code {
				t.Errorf("with no worker free, got %+v, want %d", got, code)
			}
		}
	})
}

func TestAnEarlyReviewIsUsedOnlyIfNothingHasChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := testOptions(engine.Enforce)
		validate := func(guard *Guard, review string, code int32, text string) {
			t.Helper()
			want(t, ask(t.Context(), t, guard.Enforcer(), review), code, text)
		}
		// A later mutating webhook may change the CRD.
		validate(afterExplaining(t, options, creating(roomy)), creating(badDefault), 403, "default-invalid")
		// Anyone may claim that the stored CRD had the fault already.
		alsoBad := strings.Replace(badDefault, "{", `{"description": "old", `, 1)
		validate(afterExplaining(t, options, updating(alsoBad, badDefault)), creating(badDefault), 403, "default-invalid")
		// The objects are read for the validating webhook alone.
		validate(afterExplaining(t, options, updating(roomy, tooTight)), updating(roomy, tooTight), 403, "stored-one")

		guard := afterExplaining(t, options, creating(roomy))
		guard.options.Neighbours = func(_ context.Context, subject *definition) []*definition {
			holder := subject.DeepCopy()
			holder.Name, holder.Spec.Names.Plural = "gadgets.example.com", "gadgets"
			holder.Status.AcceptedNames = holder.Spec.Names
			return []*definition{holder}
		}
		validate(guard, creating(roomy), 403, "gadgets.example.com")

		guard = afterExplaining(t, options, creating(badDefault))
		guard.options.Engine = testOptions(engine.Warn).Engine
		validate(guard, creating(badDefault), 200, "default-invalid")

		converting := strings.Replace(creating(roomy), `"versions": [`, `"conversion": {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"],
			"clientConfig": {"service": {"namespace": "shop", "name": "converter"}}}},
			"versions": [{"name": "v2", "served": true, "storage": false, "schema": {"openAPIV3Schema": {"type": "object"}}}, `, 1)
		exists := true
		options.Cluster.ServiceExists = func(context.Context, string, string) (bool, error) { return exists, nil }
		guard = afterExplaining(t, options, converting)
		exists = false
		validate(guard, converting, 200, "shop/converter")
	})
}
