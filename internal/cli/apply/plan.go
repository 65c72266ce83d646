package apply

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"

	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/crdnames"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/validation"
)

// Options say where and how CRDs are applied.
type Options struct {
	migrate.Options
	// Engine must name all affected objects, since those are what a backup saves.
	Engine *engine.Engine
	// Converter tries conversion webhooks before a move of storage.
	Converter apiserver.Converter
}

// Plan is what applying a set of CRDs would do.
type Plan struct {
	// Upgrades are in the order of the manifests.
	Upgrades []*Upgrade

	options Options
}

// NewPlan reviews the manifests against the cluster, and then has the API server try each write that it can.
func NewPlan(ctx context.Context, options Options, manifests []map[string]any) (*Plan, error) {
	p := &Plan{options: options}
	if err := p.prepare(ctx, manifests); err != nil {
		return nil, err
	}
	neighbours, err := p.neighbours(ctx)
	if err != nil {
		return nil, err
	}
	err = p.eachUpgrade(ctx, func(ctx context.Context, u *Upgrade) error {
		options.Progress("Reviewing " + u.CRD)
		return p.review(ctx, u, neighbours[u])
	})
	if err != nil {
		return nil, err
	}
	err = p.eachUpgrade(ctx, func(ctx context.Context, u *Upgrade) error {
		if u.isRefused() {
			return nil
		}
		options.Progress("Trying " + u.CRD)
		return p.dryRun(ctx, u)
	})
	return p, err
}

// IsRefused reports whether any CRD has an error.
func (p *Plan) IsRefused() bool { return slices.ContainsFunc(p.Upgrades, (*Upgrade).isRefused) }

func (u *Upgrade) isRefused() bool { return engine.Verdict{Findings: u.Findings}.Denied() }

// prepare reads the installed CRDs, and chooses the stages of each upgrade.
func (p *Plan) prepare(ctx context.Context, manifests []map[string]any) error {
	client := p.options.Client
	for _, manifest := range manifests {
		desired, err := client.Decode(desiredManifest(manifest))
		if err != nil {
			return err
		}
		p.Upgrades = append(p.Upgrades, &Upgrade{CRD: desired.Name(), Action: Create, final: desired})
	}
	err := p.eachUpgrade(ctx, func(ctx context.Context, u *Upgrade) error {
		if len(utilvalidation.IsDNS1123Subdomain(u.CRD)) > 0 {
			return nil // The review says what is wrong with the name.
		}
		installed, err := client.Installed(ctx, u.CRD)
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		manifest, kept := keepInjected(ctx, client, installed, u.final)
		u.installed, u.current, u.Kept = installed, installed, kept
		if u.final, err = client.Decode(manifest); err != nil {
			return err
		}
		return u.chooseStages(ctx, client)
	})
	if err != nil {
		return err
	}

	var installed []*writer.CRD
	for _, u := range p.Upgrades {
		installed = append(installed, u.installed)
	}
	release := commonHelmRelease(installed)
	for _, u := range p.withAction(Create) {
		if u.final, err = client.Decode(release.adopt(u.final.Manifest)); err != nil {
			return err
		}
		u.first = &stage{description: "create", crd: u.final}
	}
	return nil
}

// eachUpgrade calls do for several upgrades at a time, and stops at the first error.
func (p *Plan) eachUpgrade(ctx context.Context, do func(context.Context, *Upgrade) error) error {
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(runtime.GOMAXPROCS(0))
	for _, u := range p.Upgrades {
		work.Go(func() error { return do(ctx, u) })
	}
	return work.Wait()
}

func (p *Plan) withAction(action Action) []*Upgrade {
	return slices.DeleteFunc(slices.Clone(p.Upgrades), func(u *Upgrade) bool { return u.Action != action })
}

// neighbours returns for each upgrade the CRDs, installed or earlier in the input, that hold one of its names.
func (p *Plan) neighbours(ctx context.Context) (map[*Upgrade][]*apiextensionsv1.CustomResourceDefinition, error) {
	var index crdnames.Index
	groups, read := sets.New[string](), sets.New[string]()
	for _, u := range p.Upgrades {
		read.Insert(u.CRD)
		if u.installed != nil {
			index.Add(u.installed.Definition())
		}
		if u.installed == nil || !equality.Semantic.DeepEqual(u.installed.Definition().Status.AcceptedNames, u.final.Definition().Spec.Names) {
			groups.Insert(u.final.Definition().Spec.Group)
		}
	}
	if groups.Len() == 0 {
		return nil, nil
	}

	names, err := p.options.Client.CRDNames(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, group, _ := strings.Cut(name, "."); !groups.Has(group) || read.Has(name) {
			continue
		}
		other, err := p.options.Client.Installed(ctx, name)
		if err == nil {
			index.Add(other.Definition())
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	neighbours := map[*Upgrade][]*apiextensionsv1.CustomResourceDefinition{}
	for _, u := range p.Upgrades {
		neighbours[u] = index.Neighbours(u.final.Definition())
		index.Add(u.final.Definition())
	}
	return neighbours, nil
}

// dryRun sends the API server each write that it can take before the earlier ones are made.
func (p *Plan) dryRun(ctx context.Context, u *Upgrade) error {
	for _, s := range []*stage{u.first, u.move} {
		if s == nil {
			continue
		}
		if err := p.writeStage(ctx, u, s, writer.DryRun); err != nil {
			return u.report(s.description, err)
		}
	}
	if !u.migrates {
		return nil
	}
	return u.report("migrate", p.dryRunMigration(ctx, u))
}

func (p *Plan) dryRunMigration(ctx context.Context, u *Upgrade) error {
	m, planned := p.options.NewMigration(u.installed, u.removes), u.beforeMigration()
	survey, err := m.SurveyFor(ctx, planned)
	if err != nil {
		return err
	}
	p.acceptLosses(u, survey)
	u.survey = survey
	u.addNew(survey.Findings())
	if !survey.Passed() {
		return nil
	}

	if u.movesStorage() || m.HasOldVersions() {
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			current, err := p.options.Client.Installed(ctx, u.CRD)
			if err == nil {
				_, err = p.options.Client.SetStoredVersions(ctx, current, current.StoredVersions(), writer.DryRun)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	trial, err := m.TryWrites(ctx, planned)
	u.Findings = append(u.Findings, trial.Findings()...)
	return err
}

// acceptLosses lets through the losses that the review has shown already, and those whose own token is given.
func (p *Plan) acceptLosses(u *Upgrade, survey *migrate.Result) {
	// The review only warns of a loss under status, which the controller writes again.
	survey.AcceptFields(append([]string{"status"}, u.progress.Lost...))
	fields := survey.LostFields()
	if survey.AcceptTokens(p.options.Accept) {
		u.progress.Lost = append(u.progress.Lost, fields...)
		u.losesByToken = true
	}
}

// report turns a refusal of a step into a finding, and returns any other error.
func (u *Upgrade) report(step string, err error) error {
	switch {
	case errors.Is(err, errUnplanned):
		// The review's own findings say why.
	case errors.Is(err, migrate.ErrCRDChanged):
		u.Findings = append(u.Findings, migrate.Unfinished(u.CRD, err))
	case writer.IsRefusal(err):
		f := validation.Refused.New(fmt.Sprintf("the cluster refuses the step %q: %s", step, text.OneLine(err.Error())))
		f.CRD = u.CRD
		f.SetCause("apply", step)
		u.Findings = append(u.Findings, f)
	default:
		return err
	}
	return nil
}
