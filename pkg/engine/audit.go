package engine

import (
	"context"

	"github.com/crdguard/crdguard/pkg/check"
)

// audit reviews an installed CRD.
func (e *Engine) audit(ctx context.Context, request Request) Verdict {
	findings := e.refusals(ctx, request)
	for i := range findings {
		if findings[i].Check != CheckCrashed.Name {
			findings[i].Note = "the CRD is installed, but would be refused if it were created today, as in a restore"
		}
	}
	return Verdict{Findings: check.Merge(append(findings, e.newFaults(ctx, request)...))}
}
