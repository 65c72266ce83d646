package admission

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/core/pattern"
)

func occurrences(raw []byte, mark string) int64 { return int64(bytes.Count(raw, []byte(mark))) }

// decodedSize estimates the memory of JSON that is decoded into maps and slices: up to forty times its bytes.
func decodedSize(raw []byte) int64 {
	return int64(len(raw)) + 48*occurrences(raw, ",") + 48*occurrences(raw, "[") + 336*occurrences(raw, "{")
}

// crdFootprint estimates the memory that reviewing a CRD takes.
func crdFootprint(raw []byte) int64 { return structureFootprint(raw) + pattern.MemoryInJSON(raw) }

// structureFootprint is crdFootprint without the patterns. A CRD's size is a poor guide: a schema without
// descriptions takes a hundred times its bytes. The factors were measured on real and on generated CRDs.
func structureFootprint(raw []byte) int64 {
	return 4*int64(len(raw)) + 128*occurrences(raw, ",") + 128*occurrences(raw, "[") +
		2560*occurrences(raw, "{") + 14336*occurrences(raw, `"rule"`)
}

func (w *crdWrite) estimate(footprint func([]byte) int64) (total int64) {
	for _, m := range w.manifests() {
		total += footprint(m.raw)
	}
	return total
}

// tooLargeError says that a review could get the pod killed, and every other review with it.
type tooLargeError struct{ needed, limit int64 }

func (e *tooLargeError) Error() string {
	return fmt.Sprintf("reviewing this CRD would take about %d MiB, and crdguard may use %d MiB; split the CRD, or raise crdguard's memory limit",
		e.needed>>20, e.limit>>20)
}

func (g *Guard) checkSize(needed int64) error {
	if limit := g.options.MemoryLimit; limit > 0 && needed > limit {
		return &tooLargeError{needed, limit}
	}
	return nil
}

// reservation is a review's share of crdMemory. It is given back when the handler and every task have let go.
type reservation struct {
	holders  atomic.Int32
	giveBack func()
}

// reserve must come before a write's first task. The handler lets go with crdWrite.end.
func (g *Guard) reserve(ctx context.Context, w *crdWrite) error {
	needed := w.estimate(crdFootprint)
	if err := g.checkSize(needed); err != nil {
		return err
	}
	share := min(needed, crdMemory)
	if err := queue(ctx, g.crdMemory, share); err != nil {
		return err
	}
	w.memory = &reservation{giveBack: func() { g.crdMemory.Release(share) }}
	w.memory.hold()
	return nil
}

func (m *reservation) hold() { m.holders.Add(1) }

func (m *reservation) letGo() {
	if m.holders.Add(-1) == 0 {
		m.giveBack()
	}
}

// withinMutationMemory makes a mutation wait until there is memory for its objects.
func (g *Guard) withinMutationMemory(handler admission.Handler) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		needed := decodedSize(request.Object.Raw) + decodedSize(request.OldObject.Raw)
		if needed > mutationMemory {
			return unreviewed(fmt.Errorf("it would take about %d MiB, and a mutation may use %d MiB", needed>>20, mutationMemory>>20))
		}
		if err := queue(ctx, g.mutationMemory, needed); err != nil {
			return unreviewed(err)
		}
		defer g.mutationMemory.Release(needed)
		return handler.Handle(ctx, request)
	}
}
