package run

import (
	"cmp"
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/mutation"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

// PreviewInput is what Preview reads.
type PreviewInput struct {
	CheckInput
	// Old holds the objects as they are before the apply.
	Old    []*manifest.File
	Author mutation.Author
	// Explain asks for each object's changes.
	Explain bool
	// Render turns each result into text, which takes a tenth of its memory. It is called from several goroutines.
	Render func(Previewed) ([]byte, error)
}

// Previewed is an object as a cluster would store it.
type Previewed struct {
	Name   *check.Object
	Object map[string]any
	// Changes lead from the manifest to Object.
	Changes []Change
}

// Rendered is what remains of a Previewed.
type Rendered struct {
	Name *check.Object
	Text []byte
	// Warnings are those that the mutating webhooks would give.
	Warnings []string

	origin manifest.Origin
}

// Change is a difference between a manifest and the stored object.
type Change struct {
	jsonvalue.Change
	Reason string
}

// Preview returns the objects in the input as they would be stored, in order.
func (r *Runner) Preview(ctx context.Context, in PreviewInput) ([]Rendered, error) {
	if err := r.supplyForObjects(ctx, in.CRDs); err != nil {
		return nil, err
	}
	old, err := r.readAll(ctx, in.Old)
	if err != nil {
		return nil, err
	}
	p := previewer{Runner: r, in: in, old: map[objectKey]map[string]any{}}
	for _, document := range old {
		p.old[r.keyOf(document)] = document.Object
	}
	// A preview tells only what the API server would refuse.
	reviewCRD := r.reviewCRD(r.reviewCreate(ctx, engine.Mutating))
	previewCRD := func(document *manifest.Document) error {
		if err := p.preview(document, mutation.ScopeCluster, nil); err != nil {
			return err
		}
		return reviewCRD(document)
	}
	if err := r.review(ctx, in.Files, previewCRD, func(d *manifest.Document) error { return p.previewObject(ctx, d) }); err != nil {
		return nil, err
	}
	severity := check.Warning
	if in.RequireCRDs {
		severity = check.Error
	}
	slices.SortFunc(p.results.items, func(a, b Rendered) int { return a.origin.Compare(b.origin) })
	return p.results.items, r.reportUnknown(ctx, &p.unknown, severity)
}

// readAll returns the documents in supplied files, in order.
func (r *Runner) readAll(ctx context.Context, files []*manifest.File) ([]*manifest.Document, error) {
	var documents gathered[*manifest.Document]
	err := r.read(ctx, files, func(document *manifest.Document) error {
		documents.add(document)
		return nil
	})
	slices.SortFunc(documents.items, func(a, b *manifest.Document) int { return a.Origin.Compare(b.Origin) })
	return documents.items, err
}

type previewer struct {
	*Runner
	in      PreviewInput
	old     map[objectKey]map[string]any
	unknown unknownKinds
	results gathered[Rendered]
}

type objectKey struct {
	kind            runtimeschema.GroupKind
	namespace, name string
}

// keyOf takes a missing namespace as kubectl would fill it, so that a manifest meets its exported self.
func (r *Runner) keyOf(document *manifest.Document) objectKey {
	namespace := cmp.Or(document.Text("metadata", "namespace"), r.Namespace, "default")
	return objectKey{document.Kind.GroupKind(), namespace, document.Text("metadata", "name")}
}

func (p *previewer) previewObject(ctx context.Context, document *manifest.Document) error {
	known, err := p.catalog.ofKind(document.Kind.GroupKind())
	if err != nil {
		return err
	}
	if known != nil {
		decoded, err := known.loaded()
		if err != nil {
			return err
		}
		return p.preview(document, known.scope(), decoded)
	}
	scope := mutation.BuiltInScope(document.Kind.GroupKind())
	if scope == mutation.ScopeUnknown {
		if scope, err = p.discoverScope(ctx, document.Kind); err != nil {
			return err
		}
	}
	p.unknown.add(document)
	return p.preview(document, scope, nil)
}

// preview mutates a document and, if it has a CRD, puts it through the API server's steps.
func (p *previewer) preview(document *manifest.Document, scope mutation.Scope, decoded *crd.CRD) error {
	var written map[string]any
	if p.in.Explain {
		written = runtime.DeepCopyJSON(document.Object)
	}
	old := p.old[p.keyOf(document)]
	mutated, findings := p.mutate(document, mutation.Apply{Namespace: p.Namespace, Scope: scope, Old: old, Author: p.in.Author})
	result := Previewed{Name: objectOf(document), Object: document.Object}

	var outcome apiserver.Outcome
	if decoded != nil {
		var verdict []check.Finding
		outcome, verdict = p.Engine.Object(decoded, document.Object, old)
		findings, result.Object = append(findings, verdict...), outcome.Stored
	}
	if !document.IsCRD() {
		p.Out.Reviewed(0, 1)
	}
	if p.in.Explain {
		result.Changes = explain(written, result.Object, mutated.Edits, outcome.Pruned)
	}
	text, err := p.in.Render(result)
	if err != nil {
		return err
	}
	p.results.add(Rendered{result.Name, text, mutated.Warnings, document.Origin})
	return p.Out.AddIn(document.Origin, findings)
}

// mutate does to a document what kubectl and the mutating webhooks would.
func (r *Runner) mutate(document *manifest.Document, apply mutation.Apply) (mutation.Result, []check.Finding) {
	result, err := mutation.Preview(document.Object, apply)
	if err != nil {
		finding := engine.InputInvalid.New(err.Error())
		finding.At, finding.Object = fieldpath.Pointer{"metadata", "namespace"}, objectOf(document)
		finding.SetField(finding.At)
		finding.Help = "drop -n, or the object's own namespace; kubectl refuses to choose"
		return result, r.Engine.Apply([]check.Finding{finding})
	}
	result.Apply(document.Object)
	return result, nil
}

func (e *entry) scope() mutation.Scope {
	return scopeOf(e.names.Spec.Scope == apiextensionsv1.NamespaceScoped)
}

func scopeOf(namespaced bool) mutation.Scope {
	if namespaced {
		return mutation.ScopeNamespaced
	}
	return mutation.ScopeCluster
}

// discoverScope asks the cluster, if there is one, once for each kind.
func (r *Runner) discoverScope(ctx context.Context, kind runtimeschema.GroupVersionKind) (mutation.Scope, error) {
	if r.Cluster == nil {
		return mutation.ScopeUnknown, nil
	}
	if scope, asked := r.discovered.Load(kind); asked {
		return scope.(mutation.Scope), nil
	}
	resource, err := r.Cluster.Resource(ctx, kind)
	if err != nil {
		return mutation.ScopeUnknown, err
	}
	scope := mutation.ScopeUnknown
	if resource != nil {
		scope = scopeOf(resource.Namespaced)
	}
	r.discovered.Store(kind, scope)
	return scope, nil
}
