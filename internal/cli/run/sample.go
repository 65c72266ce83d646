package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/example"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

// SampleInput is what Sample reads.
type SampleInput struct {
	Files []*manifest.File
	Full  bool
	// Render turns each object into text. It is called from several goroutines.
	Render func(Previewed) ([]byte, error)
}

// Sample returns a valid object for each served version of each CRD in the files, in order.
func (r *Runner) Sample(ctx context.Context, in SampleInput) ([]Rendered, error) {
	var samples gathered[Rendered]
	visit := func(document *manifest.Document) error {
		return r.reviewCRD(func(c *crd.CRD, _ []*definition) (engine.Verdict, error) {
			// No object of a CRD that the API server refuses is valid.
			verdict := r.Engine.Review(ctx, engine.Request{Phase: engine.Mutating, New: c})
			if verdict.Denied() {
				return verdict, nil
			}
			for _, v := range schema.Of(c).Served() {
				object, err := sampleOf(ctx, v, in.Full)
				if err != nil {
					verdict.Findings = append(verdict.Findings, r.Engine.Apply([]check.Finding{noSample(v, err)})...)
					continue
				}
				rendered, err := in.Render(Previewed{Object: object})
				if err != nil {
					return verdict, err
				}
				samples.add(Rendered{Text: rendered, origin: document.Origin})
			}
			return verdict, ctx.Err()
		})(document)
	}
	if err := r.review(ctx, in.Files, visit, r.skip); err != nil {
		return nil, err
	}
	if len(r.catalog.added.items) == 0 && !r.AllowEmpty && !r.hasProblems() {
		return nil, fmt.Errorf("found no CRD in the input; %w", ErrEmpty)
	}
	slices.SortStableFunc(samples.items, func(a, b Rendered) int { return a.origin.Compare(b.origin) })
	// Several overlays of one CRD often have the same sample.
	printed := map[string]bool{}
	return slices.DeleteFunc(samples.items, func(sample Rendered) bool {
		isRepeat := printed[string(sample.Text)]
		printed[string(sample.Text)] = true
		return isRepeat
	}), nil
}

func sampleOf(ctx context.Context, v *schema.Version, full bool) (map[string]any, error) {
	if full {
		return example.Full(ctx, v)
	}
	return example.Smallest(ctx, v)
}

func noSample(v *schema.Version, err error) check.Finding {
	f := engine.NoSample.New(err.Error())
	f.CRD, f.Version, f.At, f.Help = v.CRD.Name(), v.Name, v.At(), "give the field an example or a default that is valid; crdguard check finds constraints that cannot be met"
	f.SetCause(v.Name)
	if obstacle, named := errors.AsType[*example.ObstacleError](err); named {
		f.At = v.NodeAt(obstacle.Node)
		f.SetField(obstacle.Steps())
	}
	return f
}
