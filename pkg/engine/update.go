package engine

import (
	"context"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// reviewObjects returns what a write does to clients and to the stored objects.
func (e *Engine) reviewObjects(ctx context.Context, request Request) (verdict Verdict) {
	if request.Old == nil {
		return Verdict{Findings: e.Apply(upgrade.MissingConversion(ctx, request.New, request.Cluster))}
	}
	verdict.Findings = guarded(request.Old.Name(), "the replay", func() []check.Finding {
		if request.New == nil {
			f := upgrade.Deletion(ctx, request.Old, request.Cluster)
			if request.Phase != Validating {
				f.Severity = max(f.Severity, check.Warning)
			}
			return acceptOrOffer(e.Apply([]check.Finding{f}), request.Old, acceptedTokens(request.Old))
		}
		update := upgrade.Compare(request.New, request.Old)
		findings := e.Apply(update.Findings(ctx, request.Cluster))
		unverified := tokenFor(e.Apply(update.Findings(ctx, upgrade.Cluster{})))
		return acceptOrOffer(findings, request.Old, append(acceptedTokens(request.Old, request.New), request.Accept...), unverified)
	})
	return verdict
}
