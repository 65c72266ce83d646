package run

import (
	"context"
	"fmt"
	"strings"
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/mutation"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// CheckInput is what Check reads.
type CheckInput struct {
	Files []*manifest.File
	// CRDs are used for the custom resources in Files, and not reviewed.
	CRDs []*manifest.File
	// RequireCRDs makes it an error that a custom resource has no CRD.
	RequireCRDs bool
	// OfferFixes gives findings their fixes.
	OfferFixes bool
}

// Check reviews CRDs and custom resources as if each were created.
func (r *Runner) Check(ctx context.Context, in CheckInput) error {
	if err := r.supplyForObjects(ctx, in.CRDs); err != nil {
		return err
	}
	if in.OfferFixes {
		r.offer = r.offerFixes(ctx)
	}
	r.reviewBase = r.faultsOf(ctx)
	review := r.reviewCreate(ctx, engine.Authoring)
	var unknown unknownKinds
	checkObject := func(document *manifest.Document) error {
		known, err := r.catalog.ofKind(document.Kind.GroupKind())
		if err != nil {
			return err
		}
		if known != nil {
			return r.checkObject(document, known)
		}
		if meant := r.catalog.meantKind(document.Kind.GroupKind()); meant != "" {
			r.Out.Reviewed(0, 1)
			return r.addUnknown(document, check.Error, "did you mean "+meant+"?")
		}
		if in.RequireCRDs {
			unknown.add(document)
		}
		return r.skip(document)
	}
	if err := r.review(ctx, in.Files, r.reviewCRD(review), r.withBundleExamples(ctx, checkObject)); err != nil {
		return err
	}
	if err := r.reportUnknown(ctx, &unknown, check.Error); err != nil {
		return err
	}
	return r.reviewWithNeighbours(func(manifest.Origin) reviewer { return review }, false)
}

func (r *Runner) checkObject(document *manifest.Document, known *entry) error {
	known, err := r.catalog.overlayFor(document.Origin, known)
	if err != nil {
		return err
	}
	decoded, err := known.loaded()
	if err != nil {
		return err
	}
	if decoded == nil {
		return r.skip(document)
	}
	r.Out.Reviewed(0, 1)
	var findings []check.Finding
	if r.Namespace != "" {
		_, findings = r.mutate(document, mutation.Apply{Namespace: r.Namespace, Scope: known.scope()})
	}
	_, verdict := r.Engine.Object(decoded, document.Object, nil)
	return r.Out.AddIn(document.Origin, append(findings, verdict...))
}

// unknownKinds keeps the first document of each kind that has no CRD.
type unknownKinds struct {
	mu    sync.Mutex
	first map[runtimeschema.GroupKind]manifest.Document
}

func (u *unknownKinds) add(document *manifest.Document) {
	kind := document.Kind.GroupKind()
	// Files such as kustomization.yaml and audit policies have a kind, and are never sent to a cluster.
	if mutation.BuiltInScope(kind) != mutation.ScopeUnknown || strings.HasSuffix(kind.Group, "config.k8s.io") {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.first == nil {
		u.first = map[runtimeschema.GroupKind]manifest.Document{}
	}
	if first, seen := u.first[kind]; !seen || document.Origin.Compare(first.Origin) < 0 {
		u.first[kind] = *document
	}
}

// reportUnknown gives one finding for each kind that the cluster does not serve either.
func (r *Runner) reportUnknown(ctx context.Context, unknown *unknownKinds, severity check.Severity) error {
	for _, document := range unknown.first {
		scope, err := r.discoverScope(ctx, document.Kind)
		if err != nil {
			return err
		}
		if scope != mutation.ScopeUnknown {
			continue
		}
		if err := r.addUnknown(&document, severity, "supply its CRD with --crds or --cluster, or correct the kind or apiVersion"); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) addUnknown(document *manifest.Document, severity check.Severity, help string) error {
	finding := engine.KindUnknown.New(fmt.Sprintf("no CRD is known for the kind %s", document.Kind.GroupKind()))
	finding.Severity, finding.Help, finding.At, finding.Object = severity, help, fieldpath.Pointer{"kind"}, objectOf(document)
	return r.Out.AddIn(document.Origin, r.Engine.Apply([]check.Finding{finding}))
}

func objectOf(document *manifest.Document) *check.Object {
	return &check.Object{
		APIVersion: document.Kind.GroupVersion().String(), Kind: document.Kind.Kind,
		Namespace: document.Text("metadata", "namespace"), Name: document.Text("metadata", "name"),
	}
}
