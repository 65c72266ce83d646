package verdicts_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdguard/crdguard/internal/core/example"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/rulecases"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// sendSamples sends the samples of each served version of installed CRDs, and the generated cases of their rules.
// A rule that one CRD has covered is left out of the next.
func (s *server) sendSamples(t *testing.T, manifests []map[string]any) {
	t.Helper()
	var senders errgroup.Group
	senders.SetLimit(4)
	var samples, cases atomic.Int64
	covered := map[string]bool{}
	for _, manifest := range manifests {
		c := s.decode(t, manifest)
		generated := coverRules(t.Context(), schema.Of(c), covered)
		senders.Go(func() error {
			for _, v := range schema.Of(c).Served() {
				for _, build := range []func(context.Context, *schema.Version) (map[string]any, error){example.Smallest, example.Full} {
					object, err := build(t.Context(), v)
					if err == nil {
						_, err = s.objects(c, v.Name).Create(t.Context(), &unstructured.Unstructured{Object: object}, dryRun)
					}
					if samples.Add(1); err != nil {
						t.Errorf("a sample of %s %s: %.1000v", c.Name(), v.Name, err)
					}
				}
			}
			for _, each := range generated {
				cases.Add(1)
				if err := s.verifyCase(t.Context(), c, each); err != nil {
					t.Errorf("a case of %s: %.1000v", c.Name(), err)
				}
			}
			return nil
		})
	}
	_ = senders.Wait()

	hit := 0
	for _, isCovered := range covered {
		if isCovered {
			hit++
		}
	}
	t.Logf("sent %d samples and %d cases, which cover %d of %d distinct rules", samples.Load(), cases.Load(), hit, len(covered))
	if hit*10 < len(covered)*9 {
		t.Error("want cases for at least 90% of the rules")
	}
}

// coverRules returns cases for the rules that are not covered yet, and records which now have a pass and a refusal.
func coverRules(ctx context.Context, c *schema.CRD, covered map[string]bool) (cases []rulecases.Case) {
	for _, v := range schema.DistinctSchemas(c.Served()) {
		rules := slices.DeleteFunc(slices.Clone(v.Rules()), func(r *schema.Rule) bool { return covered[r.Rule] })
		found := rulecases.Cases(ctx, v, rules)
		counts := map[*schema.Rule]int{}
		for _, each := range found {
			counts[each.Rule]++
		}
		for _, r := range rules {
			covered[r.Rule] = covered[r.Rule] || counts[r] == 2
		}
		cases = append(cases, found...)
	}
	return cases
}

func (s *server) verifyCase(ctx context.Context, c *crd.CRD, each rulecases.Case) error {
	claim := &check.Claim{Outcome: check.Stored, At: fieldpath.Pointer{"kind"}, Value: each.Object["kind"]}
	if each.Refuses {
		claim = &check.Claim{Outcome: check.Refused, Error: each.Message}
	}
	if each.Before != nil {
		claim.Before = []map[string]any{each.Before}
	}
	if err := s.verify(ctx, c, &check.Finding{Witness: each.Object, Claim: claim}); err != nil {
		return fmt.Errorf("the rule `%s` on %s: %w", text.Shorten(each.Rule.Text()), text.ShowWhole(each.Object), err)
	}
	return nil
}
