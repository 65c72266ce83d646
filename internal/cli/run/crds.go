package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

// InputCRD is a CRD from a file.
type InputCRD struct {
	// Manifest has the values that kubectl would send.
	Manifest map[string]any
	CRD      *crd.CRD
	// Origin gives findings their place, through Out.AddIn.
	Origin manifest.Origin
}

// ReadCRDs returns the CRDs in the files, in order, and does not review them. Of two with one name, the later
// counts. It counts them and the skipped objects in Out, and reports there what cannot be read. Then complete
// is false, whatever the policy and the baseline make of those findings.
func (r *Runner) ReadCRDs(ctx context.Context, files []*manifest.File) (crds []InputCRD, complete bool, _ error) {
	var found gathered[InputCRD]
	keep := func(document *manifest.Document) error {
		return r.reviewCRD(func(c *crd.CRD, _ []*definition) (engine.Verdict, error) {
			found.add(InputCRD{document.Object, c, document.Origin})
			return engine.Verdict{}, nil
		})(document)
	}
	if err := r.review(ctx, files, keep, r.skip); err != nil {
		return nil, false, err
	}
	complete = !r.lostInput.Load() && len(found.items) == len(r.catalog.added.items)
	if complete && len(found.items) == 0 && !r.AllowEmpty {
		return nil, false, fmt.Errorf("found no CRD in the input; %w", ErrEmpty)
	}

	slices.SortFunc(found.items, func(a, b InputCRD) int { return a.Origin.Compare(b.Origin) })
	last := map[string]*crd.CRD{}
	for _, input := range found.items {
		last[input.CRD.Name()] = input.CRD
	}
	return slices.DeleteFunc(found.items, func(input InputCRD) bool { return last[input.CRD.Name()] != input.CRD }), complete, nil
}
