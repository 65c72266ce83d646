package suite

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Input names the files of a run.
type Input struct {
	// Suites holds suites and example objects.
	Suites []*manifest.File
	// CRDs holds the CRDs. If it is nil, they are looked for among Suites.
	CRDs []*manifest.File
	// AllCRDs also loads the CRDs that no case is about.
	AllCRDs bool
}

// Plan is what a run's files hold, in the order in which the user gave them.
type Plan struct {
	// Suites has a suite of one case for each example object.
	Suites []*Suite
	// CRDs are those that were loaded. Several can have one name.
	CRDs []*CRD
	// Problems that are not tolerated stand for cases that cannot be run.
	Problems []*manifest.Problem
	// Skipped has the kind of each object that is in the API group of none of the CRDs.
	Skipped []string
}

// Cases returns the cases of all suites.
func (p *Plan) Cases() []*Case {
	var cases []*Case
	for _, s := range p.Suites {
		cases = append(cases, s.Cases...)
	}
	return cases
}

// Load reads suites, and the CRDs that they need for the engine's release. It fails only if a file cannot be read.
func Load(ctx context.Context, e *engine.Engine, input Input) (*Plan, error) {
	if input.CRDs == nil {
		input.CRDs = input.Suites
	}
	index, err := newCRDIndex(ctx, e, input.CRDs)
	if err != nil {
		return nil, err
	}
	plan := &Plan{}
	var mu sync.Mutex
	err = manifest.Each(ctx, input.Suites, func(part manifest.Part) error {
		r := &reader{crds: index, part: part}
		err := r.read()
		mu.Lock()
		defer mu.Unlock()
		plan.Suites = append(plan.Suites, r.found.Suites...)
		plan.Problems = append(plan.Problems, r.found.Problems...)
		plan.Skipped = append(plan.Skipped, r.found.Skipped...)
		return err
	})
	if err == nil && input.AllCRDs {
		err = index.decodeRest(ctx)
	}
	if err != nil {
		return nil, err
	}
	plan.CRDs, plan.Problems = index.used, append(plan.Problems, index.problems...)
	slices.SortFunc(plan.Suites, func(a, b *Suite) int { return a.Origin.Compare(b.Origin) })
	slices.SortFunc(plan.CRDs, func(a, b *CRD) int { return a.Origin.Compare(b.Origin) })
	slices.SortFunc(plan.Problems, compareProblems)
	// One file can be read both for suites and for CRDs.
	plan.Problems = slices.CompactFunc(plan.Problems, func(a, b *manifest.Problem) bool { return compareProblems(a, b) == 0 })
	return plan, nil
}

// reader reads one document of the files that hold suites.
type reader struct {
	crds  *crdIndex
	part  manifest.Part
	found Plan
	// mistakes are problems whose place in the document is yet to be looked up.
	mistakes []mistake
}

type mistake struct {
	at      fieldpath.Pointer
	problem *manifest.Problem
}

// suiteWords spare other documents from being parsed twice. A suite with a misspelt key still has one of them.
var suiteWords = []string{"crdName", "onCreate", "onUpdate"}

func (r *reader) read() error {
	if r.part.Contains("\nkind: " + manifest.CRDKind + "\n") {
		return nil
	}
	if !slices.ContainsFunc(suiteWords, r.part.Contains) {
		return r.readExamples()
	}
	value, problems, err := r.part.Value()
	if err != nil {
		return err
	}
	document, _ := value.(map[string]any)
	if !isSuite(document) {
		if value == nil && len(problems) > 0 {
			r.found.Problems = problems
			return nil
		}
		return r.readExamples()
	}
	for _, problem := range problems {
		// Suites in use repeat a key, and their own runner takes the last.
		if problem.Tag == "duplicate" {
			problem.Help = "keep one of them; only the last counts, so what the others hold is not tested"
		}
	}
	r.found.Problems = problems
	if err := r.readSuite(document); err != nil {
		return err
	}
	return r.locateMistakes(r.part.Origin())
}

func isSuite(document map[string]any) bool {
	_, namesCRD := document["crdName"]
	lists, _ := document["tests"].(map[string]any)
	if document["kind"] != nil {
		return namesCRD && lists != nil
	}
	return namesCRD || lists[string(OnCreate)] != nil || lists[string(OnUpdate)] != nil
}

func (r *reader) readExamples() error {
	decoded, err := r.part.Decode()
	if err != nil {
		return err
	}
	r.found.Problems = decoded.Problems
	if (decoded.Shape == manifest.OtherMap || decoded.Shape == manifest.OtherValue) && !r.part.File().InFolder {
		r.refuse(nil, "the document is neither a suite nor an object", "a suite has crdName and tests")
		return r.locateMistakes(r.part.Origin())
	}
	for _, document := range decoded.Documents {
		if document.IsCRD() {
			continue
		}
		if err := r.readExample(document); err != nil {
			return err
		}
		if err := r.locateMistakes(document.Origin); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readExample(document *manifest.Document) error {
	kind := document.Kind.GroupKind()
	// A CRD's group has a dot.
	if !strings.Contains(kind.Group, ".") {
		r.found.Skipped = append(r.found.Skipped, kind.String())
		return nil
	}
	found, err := r.crds.ofKind(kind, r.part.File().Name)
	if err != nil {
		return err
	}
	if found == nil {
		neighbour, err := r.crds.inGroup(kind.Group)
		if neighbour == nil {
			r.found.Skipped = append(r.found.Skipped, kind.String())
		} else {
			r.refuse(fieldpath.Pointer{"kind"}, fmt.Sprintf("no CRD of the group %s has the kind %s", kind.Group, text.Show(kind.Kind)), supplyCRD)
		}
		return err
	}
	c := r.decoded(found, fieldpath.Pointer{"kind"})
	if c == nil || !r.isServed(c, document.Object, fieldpath.Pointer{"apiVersion"}) {
		return nil
	}
	s := &Suite{Name: document.Origin.File(), CRD: c, Origin: document.Origin}
	name := cmp.Or(document.Text("metadata", "name"), document.Text("metadata", "generateName"))
	s.Cases = []*Case{{Suite: s, List: Examples, Name: strings.TrimSpace(kind.Kind + " " + name), Initial: document.Object}}
	r.found.Suites = append(r.found.Suites, s)
	return nil
}

const supplyCRD = "correct the name, or give the CRD with --crds"

// decoded returns nil for a CRD that cannot be decoded.
func (r *reader) decoded(found *candidate, at fieldpath.Pointer) *CRD {
	c := found.decode()
	if c.Schema == nil {
		r.refuse(at, fmt.Sprintf("the CRD %s in %s cannot be read", text.Name(c.Name), c.Origin.File()), "crdguard check says why")
		return nil
	}
	return c
}

// refuse records what keeps a suite or a case from being run.
func (r *reader) refuse(at fieldpath.Pointer, message, help string) {
	r.mistakes = append(r.mistakes, mistake{at, &manifest.Problem{Tag: "suite", Key: at.String(), Message: message, Help: help}})
}

func (r *reader) locateMistakes(origin manifest.Origin) error {
	if len(r.mistakes) == 0 {
		return nil
	}
	var pointers []fieldpath.Pointer
	for _, m := range r.mistakes {
		pointers = append(pointers, m.at)
	}
	positions, err := origin.Locate(pointers)
	for i, position := range positions {
		r.mistakes[i].problem.Position = position
		r.found.Problems = append(r.found.Problems, r.mistakes[i].problem)
	}
	r.mistakes = nil
	return err
}

// inParallel visits the items on all cores, until a visit fails.
func inParallel[T any](ctx context.Context, items []T, visit func(int, T) error) error {
	work, workCtx := errgroup.WithContext(ctx)
	work.SetLimit(runtime.GOMAXPROCS(0))
	for i, item := range items {
		if workCtx.Err() != nil {
			break
		}
		work.Go(func() error { return visit(i, item) })
	}
	return cmp.Or(work.Wait(), ctx.Err())
}
