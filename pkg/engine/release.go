package engine

import (
	"context"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// reviewRelease reports what a change breaks, and what the API server would refuse of it. A new CRD breaks nothing.
func (e *Engine) reviewRelease(ctx context.Context, request Request) Verdict {
	if request.Old == nil {
		return Verdict{}
	}
	breaks := guarded(request.Old.Name(), "the comparison", func() []check.Finding { return upgrade.Breaks(ctx, request.Old, request.New, request.VerdictOnly) })
	findings := append(e.Apply(breaks), e.refusals(ctx, request)...)
	return Verdict{Findings: check.Merge(findings), Incomplete: ctx.Err() != nil}
}
