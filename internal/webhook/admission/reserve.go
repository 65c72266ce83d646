package admission

import "context"

// Reserve gives work in the background its share of the memory for CRDs, as soon as that is free.
// It fails at once for a CRD that a review would be refused for.
func (g *Guard) Reserve(ctx context.Context, manifest []byte) (release func(), err error) {
	footprint := crdFootprint(manifest)
	if err := g.checkSize(footprint); err != nil {
		return nil, err
	}
	share := min(footprint, crdMemory)
	if err := g.crdMemory.Acquire(ctx, share); err != nil {
		return nil, err
	}
	return func() { g.crdMemory.Release(share) }, nil
}
