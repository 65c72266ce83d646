package apply

import (
	"context"
	"errors"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/pkg/validation"
)

func harmsOf(findings []check.Finding) []check.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f check.Finding) bool { return !f.Acceptable })
}

// request is the review of a write against the stored objects as they are.
func (p *Plan) request(old, next *writer.CRD) engine.Request {
	request := engine.Request{Phase: engine.Installing, New: next.CRD, Cluster: p.options.Client.Upgrade(), Accept: p.options.Accept}
	request.Cluster.Converter = p.options.Converter
	if old != nil {
		request.Old = old.CRD
	}
	return request
}

// review gives an upgrade the findings of all its stages, and decides whether their harm is accepted.
func (p *Plan) review(ctx context.Context, u *Upgrade, neighbours []*apiextensionsv1.CustomResourceDefinition) error {
	if u.Action == Unchanged {
		return nil
	}
	if u.installed != nil && u.installed.Definition().DeletionTimestamp != nil {
		f := validation.Refused.New("the installed CRD is being deleted")
		f.CRD, f.Help = u.CRD, "run the same command again once it is gone"
		u.Findings = []check.Finding{f}
		return nil
	}

	var verdicts []engine.Verdict
	for _, s := range []*stage{u.move, u.first} {
		if s == nil {
			continue
		}
		request := p.request(u.installed, s.crd)
		request.Neighbours = neighbours
		verdict := p.options.Engine.Review(ctx, request)
		s.verdict = &verdict
		if s == u.first && u.move != nil {
			// What this stage only warns of is over a moment later, or is said of the move too.
			verdicts = append(verdicts, withoutWarnings(verdict))
		} else {
			verdicts = append(verdicts, verdict)
		}
	}
	if u.migrates {
		verdict, err := p.reviewRemoval(ctx, u)
		if err != nil {
			return err
		}
		verdicts = append(verdicts, verdict)
	}

	for _, verdict := range verdicts {
		u.Findings = append(u.Findings, slices.DeleteFunc(slices.Clone(verdict.Findings), u.isOnlyOfAStage)...)
		u.ObjectsTried = max(u.ObjectsTried, verdict.ObjectsTried)
	}
	p.decideHarm(ctx, u, verdicts)
	u.Findings = check.Merge(u.Findings)
	u.decideOnSilentWebhook()
	return context.Cause(ctx)
}

// isOnlyOfAStage reports whether a finding merely warns of the schema of a version that is on its way out.
func (u *Upgrade) isOnlyOfAStage(f check.Finding) bool {
	return u.migrates && f.Severity < check.Error && f.Version != "" && u.removes(f.Version) && !strings.HasPrefix(f.Check, "upgrade-")
}

func withoutWarnings(verdict engine.Verdict) engine.Verdict {
	verdict.Findings = slices.DeleteFunc(slices.Clone(verdict.Findings), func(f check.Finding) bool { return f.Severity < check.Error && !f.Acceptable })
	return verdict
}

// reviewRemoval reviews the last write against the CRD and the objects as the migration will leave them.
func (p *Plan) reviewRemoval(ctx context.Context, u *Upgrade) (engine.Verdict, error) {
	manifest := with(u.installed.Manifest, fieldpath.Pointer{"spec"}, u.beforeMigration().Manifest["spec"])
	manifest = with(manifest, fieldpath.Pointer{"status", "storedVersions"}, []any{u.final.Schema().Storage().Name})
	migrated, err := p.options.Client.Decode(manifest)
	if err != nil {
		return engine.Verdict{}, err
	}
	request := p.request(migrated, u.final)
	request.Cluster.Objects = migratedStore{Store: request.Cluster.Objects, installed: u.installed, outgoing: u.removes}
	return p.options.Engine.Review(ctx, request), nil
}

// decideHarm accepts the errors about stored objects, or has each offer the one token for the whole upgrade.
func (p *Plan) decideHarm(ctx context.Context, u *Upgrade, verdicts []engine.Verdict) {
	harmful := slices.DeleteFunc(slices.Clone(verdicts), func(v engine.Verdict) bool { return v.Token == "" })
	var offer string
	isAccepted := true
	if len(harmful) > 0 {
		whole := harmful[0]
		if u.migrates {
			// crdguard diff knows nothing of stages, and its token has to work here.
			if direct := p.options.Engine.Review(ctx, p.request(u.installed, u.final)); direct.Token != "" {
				whole = direct
			}
		}
		offer, isAccepted = whole.Token, whole.Accepted || harmful[0].Accepted || u.hasAccepted(u.Findings)
	}

	accepted, lost := sets.New(u.progress.Accepted...), sets.New(u.progress.Lost...)
	for i := range u.Findings {
		f := &u.Findings[i]
		switch {
		case f.Acceptable && isAccepted:
			f.Accept("a token")
			accepted.Insert(harmKey(*f))
		case f.Acceptable:
			f.Severity = check.Error
			f.SetAcceptCommand(migrate.AcceptFlags(offer))
		}
		if f.Check == migrate.DataLost && f.Severity < check.Error {
			lost.Insert(strings.TrimSuffix(f.Field, ".*"))
		}
		if f.Check == migrate.DataLost || f.Acceptable {
			u.harmed = append(u.harmed, *f)
		}
	}
	u.progress.Accepted, u.progress.Lost = sets.List(accepted), sets.List(lost)
}

// harmKey is what the findings of one harm share, whichever stage shows it.
func harmKey(f check.Finding) string { return f.Check + " " + f.Field }

// hasAccepted reports whether the user has accepted the harm of each of these findings that needs it.
func (u *Upgrade) hasAccepted(findings []check.Finding) bool {
	return !slices.ContainsFunc(findings, func(f check.Finding) bool {
		return f.Acceptable && f.Severity == check.Error && !slices.Contains(u.progress.Accepted, harmKey(f))
	})
}

// decideOnSilentWebhook handles a move of storage that the review let through although its webhook does not answer.
// A plain move then goes ahead untried. A migration cannot, whatever the user accepts.
func (u *Upgrade) decideOnSilentWebhook() {
	if u.final.Schema().Storage() == nil || !u.movesStorage() || !u.beforeMigration().Schema().ConvertsByWebhook() {
		return
	}
	for i := range u.Findings {
		f := &u.Findings[i]
		if f.Check != migrate.Unverified || !strings.HasSuffix(f.Message, upgrade.WebhookSilent) {
			continue
		}
		if u.migrates {
			f.Severity, f.Help = check.Error, "deploy a webhook that converts between the old and the new version first"
		} else {
			u.triesWebhook, u.Steps = false, nil
		}
	}
}

var errUnplanned = errors.New("a step would do harm that the plan did not show")

// tokenFor returns the token that the admission webhook needs for a stage, or "" if the stage does no harm.
// It returns errUnplanned, and adds the findings, if the stage does harm that the user has not accepted.
func (p *Plan) tokenFor(ctx context.Context, u *Upgrade, s *stage) (string, error) {
	// The plan reviewed the stage against the installed CRD. A token fits only the CRD that the write replaces.
	verdict := s.verdict
	if verdict == nil || u.current != nil && !u.current.IsLike(u.installed) {
		verdict = new(p.options.Engine.Review(ctx, p.request(u.current, s.crd)))
	}
	if !u.hasAccepted(verdict.Findings) {
		for _, f := range harmsOf(verdict.Findings) {
			f.Help = "run the same command again, for a plan that shows this"
			u.Findings = append(u.Findings, f)
		}
		return "", errUnplanned
	}
	return verdict.Token, context.Cause(ctx)
}

// unverifiedToken returns the token for a write whose objects the admission webhook cannot read in time.
func (p *Plan) unverifiedToken(ctx context.Context, old, next *writer.CRD) string {
	request := p.request(old, next)
	request.Cluster = upgrade.Cluster{}
	return p.options.Engine.Review(ctx, request).Token
}
