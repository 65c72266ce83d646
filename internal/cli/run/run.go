// Package run puts files and clusters before the engine, and hands the findings to a report.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/cli/gosource"
	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Runner is one command's work. Call one of its exported methods once, then read Out.
type Runner struct {
	Engine *engine.Engine
	Out    *report.Collector
	// Cluster is nil when no cluster is to be read.
	Cluster *cluster.Client
	// Config is how Cluster is reached, for a command that makes clients of its own.
	Config *rest.Config
	// Namespace is kubectl's -n.
	Namespace string
	// AllowEmpty turns ErrEmpty off.
	AllowEmpty bool
	// Source is nil unless findings are to point at Go types.
	Source *gosource.Tree

	catalog catalog
	// offer is nil unless findings are to get fixes.
	offer func(*manifest.Document, *crd.CRD, []check.Finding)
	// keptBytes counts towards maxKeptBytes.
	keptBytes atomic.Int64
	// sawInput is set once the reviewed files have given an object or a problem, and lostInput once a
	// document of theirs could not be read.
	sawInput, lostInput atomic.Bool
	// reported holds the problems already added, since one file may be both supplied and reviewed.
	reported sync.Map
	// reviewBase is nil unless a patched CRD's findings are to be compared with its base's.
	reviewBase func(base map[string]any) []check.Finding
	// placed holds the findings already added for CRDs that overlays share.
	placed sync.Map
	// discovered holds the scope of each kind that the cluster was asked about.
	discovered sync.Map
}

// ErrEmpty keeps a wrong path, or a failed command before a pipe, from passing as a clean run.
var ErrEmpty = errors.New("--allow-empty lets that pass")

// visitor is called from several goroutines.
type visitor func(*manifest.Document) error

// read visits the documents in files that are supplied and not reviewed.
func (r *Runner) read(ctx context.Context, files []*manifest.File, visit visitor) error {
	return manifest.Each(ctx, files, func(part manifest.Part) error {
		decoded, err := part.Decode()
		if err != nil {
			return err
		}
		for _, problem := range decoded.Problems {
			if !problem.Tolerated {
				r.addProblem(problem, check.Error)
			} else if part.File().HoldsProblem() {
				// A kustomization or chart that is not read whole may supply other CRDs than the user expects.
				r.addProblem(problem, check.Warning)
			}
		}
		return eachDocument(ctx, decoded.Documents, visit)
	})
}

// review visits the CRDs in files and then, when all of those are known, the other documents.
// Only a part that may hold both is decoded twice.
func (r *Runner) review(ctx context.Context, files []*manifest.File, visitCRD, visitOther visitor) error {
	r.Out.Read(files)
	var later gathered[manifest.Part]
	err := manifest.Each(ctx, files, func(part manifest.Part) error {
		if !part.MayHold(manifest.CRDKind) {
			later.add(part)
			return nil
		}
		return r.reviewPart(ctx, part, true, visitCRD, func() { later.add(part) })
	})
	if err != nil {
		return err
	}
	r.catalog.settle()
	err = manifest.Revisit(ctx, later.items, func(part manifest.Part) error {
		return r.reviewPart(ctx, part, false, visitOther, func() {})
	})
	if err == nil && !r.sawInput.Load() && !r.AllowEmpty {
		err = fmt.Errorf("found no Kubernetes object in the input; %w", ErrEmpty)
	}
	return err
}

// reviewPart visits either the part's CRDs or its other documents, and calls leftOver if that is not all.
func (r *Runner) reviewPart(ctx context.Context, part manifest.Part, crds bool, visit visitor, leftOver func()) error {
	decoded, err := part.Decode()
	if err != nil {
		return err
	}
	if len(decoded.Documents)+len(decoded.Problems) > 0 {
		r.sawInput.Store(true)
	}
	// What kubectl silently drops from a CRD is part of a schema, whose fields are then pruned from every object.
	holdsCRD := slices.ContainsFunc(decoded.Documents, (*manifest.Document).IsCRD)
	for _, problem := range decoded.Problems {
		severity := check.Error
		if !problem.Tolerated {
			r.lostInput.Store(true)
		} else if !holdsCRD {
			severity = check.Warning
		}
		r.addProblem(problem, severity)
	}
	all := len(decoded.Documents)
	documents := slices.DeleteFunc(decoded.Documents, func(d *manifest.Document) bool { return d.IsCRD() != crds })
	if len(documents) < all {
		leftOver()
	}
	return eachDocument(ctx, documents, func(document *manifest.Document) error {
		// A List's items leave memory one by one.
		defer func() { document.Object = nil }()
		return visit(document)
	})
}

func (r *Runner) addProblem(problem *manifest.Problem, severity check.Severity) {
	if _, repeated := r.reported.LoadOrStore(*problem, nil); repeated {
		return
	}
	finding := engine.InputInvalid.New(problem.Message)
	finding.Severity, finding.Help = severity, problem.Help
	finding.SetCause(problem.Tag, problem.Key)
	r.Out.AddAt(problem.Position, r.Engine.Apply([]check.Finding{finding}))
}

func (r *Runner) hasProblems() bool {
	for problem := range r.reported.Range {
		if !problem.(manifest.Problem).Tolerated {
			return true
		}
	}
	return false
}

// reviewer makes a command's request of the engine for one CRD of the input.
type reviewer func(c *crd.CRD, neighbours []*definition) (engine.Verdict, error)

// reviewCRD returns a visitor that counts a CRD of the input, enters it in the catalog, and reports what
// decoding and a review without neighbours find.
func (r *Runner) reviewCRD(review reviewer) visitor {
	return func(document *manifest.Document) error {
		r.Out.Reviewed(1, 0)
		e := r.fileEntry(document, reviewed)
		r.catalog.add(e)
		decoded, findings := r.Engine.Decode(document.Object)
		if decoded == nil {
			return r.Out.AddIn(document.Origin, findings)
		}
		verdict, err := review(decoded, nil)
		if err != nil {
			return err
		}
		e.found = make(map[check.Identity]bool, len(verdict.Findings))
		for i := range verdict.Findings {
			e.found[verdict.Findings[i].Identity()] = true
		}
		r.Out.Tried(verdict.ObjectsTried)
		findings = append(findings, verdict.Findings...)
		if r.offer != nil {
			r.offer(document, decoded, findings)
		}
		return r.addFindings(document, findings)
	}
}

// reviewCreate returns a reviewer that takes each CRD for a create.
func (r *Runner) reviewCreate(ctx context.Context, phase engine.Phase) reviewer {
	return func(c *crd.CRD, neighbours []*definition) (engine.Verdict, error) {
		return r.Engine.Review(ctx, engine.Request{Phase: phase, New: c, Neighbours: neighbours}), ctx.Err()
	}
}

func (r *Runner) skip(document *manifest.Document) error {
	r.Out.Skipped(document.Kind.GroupKind().String())
	return nil
}

// gathered is a slice to which several goroutines add.
type gathered[T any] struct {
	mu    sync.Mutex
	items []T
}

func (g *gathered[T]) add(item T) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.items = append(g.items, item)
}

// eachDocument visits the documents of one part. Those of a List are visited in parallel.
func eachDocument(ctx context.Context, documents []*manifest.Document, visit visitor) error {
	if len(documents) == 1 {
		return visit(documents[0])
	}
	work, workCtx := errgroup.WithContext(ctx)
	work.SetLimit(runtime.GOMAXPROCS(0))
	for _, document := range documents {
		if workCtx.Err() != nil {
			break
		}
		work.Go(func() error { return visit(document) })
	}
	return cmp.Or(work.Wait(), ctx.Err())
}
