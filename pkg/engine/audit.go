package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/listerror"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/internal/core/token"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

var tokenLeft = &pass.Check{
	Name:     "crd-token-left",
	Severity: check.Warning,
	Summary:  "An installed CRD still has a token that accepts a loss.",
	Explanation: "A token stays in force after the write that it was for, so the same change or deletion would be " +
		"admitted again without a denial. One that has lapsed is a note.",
	Example: "# Installed\nmetadata:\n  annotations: {crdguard.io/accept: TOKEN}",
	Remedy:  "Remove the annotation, from the cluster and from Git, once the change is made.",
}

// audit reviews an installed CRD, and its stored objects if the request has them.
func (e *Engine) audit(ctx context.Context, request Request) Verdict {
	installed := request.New
	refusals := e.refusals(ctx, request)
	for i := range refusals {
		if refusals[i].Check != CheckCrashed.Name {
			refusals[i].Note = "the CRD is installed, but would be refused if it were created today, as in a restore"
		}
	}
	faults := e.newFaults(ctx, request)

	if request.HideObjects {
		request.Cluster.Objects = nil
	}
	var verdict Verdict
	state := guarded(installed.Name(), "the audit of stored objects", func() []check.Finding {
		findings, read, err := upgrade.Audit(ctx, installed, request.Cluster, e.AllAffected)
		verdict.ObjectsTried = read
		if err != nil {
			findings = append(findings, objectsUnread(installed, err))
		}
		return findings
	})
	state = append(state, e.tokensLeft(installed)...)
	verdict.Findings = check.Merge(slices.Concat(refusals, faults, e.Apply(state)))
	verdict.Incomplete = ctx.Err() != nil
	return verdict
}

func objectsUnread(installed *crd.CRD, err error) check.Finding {
	reason, help := text.OneLine(err.Error()), ""
	switch listerror.CauseOf(err) {
	case listerror.Forbidden:
		reason, help = "this user may not list them", "grant list on "+installed.Name()
	case listerror.NotServed:
		reason = "the API server does not serve the kind"
	default:
	}
	f := ObjectsUnread.New("the stored objects were not checked: " + reason)
	f.CRD, f.Help = installed.Name(), help
	return f
}

func (e *Engine) tokensLeft(installed *crd.CRD) []check.Finding {
	tokens := acceptedTokens(installed)
	if len(tokens) == 0 {
		return nil
	}
	f := tokenLeft.New(fmt.Sprintf("the annotation %s still holds a token", AcceptAnnotation))
	f.CRD, f.At = installed.Name(), fieldpath.Pointer{"metadata", "annotations", AcceptAnnotation}
	f.Note = "what the token accepts is admitted without a denial"
	if !slices.ContainsFunc(tokens, func(given string) bool { return !token.HasLapsed(given, e.now()) }) {
		f.Severity, f.Note = check.Note, "the token has lapsed, and accepts nothing"
	}
	f.Help = fmt.Sprintf("once the change is made: kubectl annotate crd %s %s-", installed.Name(), AcceptAnnotation)
	return []check.Finding{f}
}
