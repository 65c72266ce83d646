package run

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/rules"
	"github.com/crdguard/crdguard/pkg/validation"
)

// costChecks include the API server's verdict, since a rule that does not compile has no cost to show.
var costChecks = []*pass.Check{rules.OverBudget, rules.NearBudget, rules.LibraryTooNew, validation.Refused}

// Cost returns the cost of each schema in the files that has rules, the nearest to a budget first.
func (r *Runner) Cost(ctx context.Context, files []*manifest.File) ([]rules.SchemaCost, error) {
	type located struct {
		rules.SchemaCost
		origin manifest.Origin
	}
	var found gathered[located]
	costEngine := onlyCostChecks(r.Engine.Options)
	estimate := func(document *manifest.Document) error {
		return r.reviewCRD(func(c *crd.CRD, _ []*definition) (engine.Verdict, error) {
			for _, cost := range r.Engine.Costs(c) {
				found.add(located{cost, document.Origin})
			}
			return costEngine.Review(ctx, engine.Request{Phase: engine.Authoring, New: c}), ctx.Err()
		})(document)
	}
	err := r.review(ctx, files, estimate, r.skip)

	slices.SortStableFunc(found.items, func(a, b located) int {
		return cmp.Or(cmp.Compare(worstShare(&b.SchemaCost), worstShare(&a.SchemaCost)), a.origin.Compare(b.origin))
	})
	costs := make([]rules.SchemaCost, len(found.items))
	for i, item := range found.items {
		costs[i] = item.SchemaCost
	}
	return costs, err
}

func onlyCostChecks(options engine.Options) *engine.Engine {
	policy := *options.Policy
	policy.Checks = map[string]check.Severity{}
	maps.Copy(policy.Checks, options.Policy.Checks)
	for _, c := range engine.Checks() {
		if c.Run != nil && !slices.Contains(costChecks, c) {
			policy.Checks[c.Name] = check.Off
		}
	}
	options.Policy = &policy
	return engine.New(options)
}

func worstShare(cost *rules.SchemaCost) float64 {
	share := float64(cost.Total) / float64(cost.Budgets.Schema)
	for _, rule := range cost.Rules {
		share = max(share, float64(rule.Total)/float64(cost.Budgets.Rule))
	}
	return share
}
