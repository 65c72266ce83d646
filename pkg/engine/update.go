package engine

import (
	"cmp"
	"context"

	"github.com/crdguard/crdguard/internal/core/token"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// reviewObjects returns what a write does to clients and to the stored objects.
func (e *Engine) reviewObjects(ctx context.Context, request Request) Verdict {
	options := upgrade.Options{
		Cluster: request.Cluster, HideObjects: request.HideObjects, AllAffected: e.AllAffected,
		// Only an accepted update can have stopped serving a kind that has objects.
		MayHideObjects: len(acceptedTokens(request.Old)) > 0,
	}
	// A dry run costs its caller nothing, so many of them could spell out a stored value.
	skipsReplay := request.DryRun && request.HideObjects
	if skipsReplay {
		options.Cluster.Objects = nil
		options.Cluster.NoObjects = "the stored objects are not read on a dry run by a user who may not list them"
	}

	var report upgrade.Report
	crash := guarded(cmp.Or(request.New, request.Old).Name(), "the replay", func() []check.Finding {
		report = upgrade.Review(ctx, request.Old, request.New, options)
		return nil
	})
	verdict := Verdict{Findings: e.Apply(crash), ObjectsTried: report.ObjectsTried, Incomplete: report.Incomplete}
	var harms []token.Harm
	for i, f := range report.Findings {
		if request.New == nil && request.Phase != Validating {
			f.Severity = max(f.Severity, check.Warning) // A CRD that the manifests drop is worth a word even if it is empty.
		}
		for _, kept := range e.Apply([]check.Finding{f}) {
			if kept.Severity == check.Error && skipsReplay {
				kept.Severity, kept.Note = check.Warning, "the real write will be tried on the objects, and may be denied"
			}
			if kept.Severity == check.Error {
				harms = append(harms, report.Harms[i])
			}
			verdict.Findings = append(verdict.Findings, kept)
		}
	}
	if len(harms) > 0 && request.Old != nil {
		e.acceptOrOffer(&verdict, request, report.Subject, harms)
	}
	return verdict
}
