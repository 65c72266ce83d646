package admission

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
)

// sharedMemory is the most that the decoded CRDs of all reviews may take together. A larger one is judged alone.
const sharedMemory = 160 << 20

// footprint estimates the memory that judging a CRD takes. Its size is a poor guide: a schema without
// descriptions takes a hundred times its bytes. The factors were measured on real and on generated CRDs.
func footprint(raw []byte) int64 {
	count := func(mark string) int64 { return int64(bytes.Count(raw, []byte(mark))) }
	return 4*int64(len(raw)) + 128*count(",") + 2560*count("{") + 14336*count(`"rule"`)
}

// tooLargeError says that judging a review could get the pod killed, and every other review with it.
type tooLargeError struct{ needed, limit int64 }

func (e *tooLargeError) Error() string {
	return fmt.Sprintf("judging this CRD would take about %d MiB, and crdguard may use %d MiB; split the CRD, or raise crdguard's memory limit",
		e.needed>>20, e.limit>>20)
}

// reservation is a review's share of sharedMemory. It is given back when the handler and every task have let go.
type reservation struct {
	holders  atomic.Int32
	giveBack func()
}

// reserve must come before a review's first task. The handler lets go with review.end.
func (g *Guard) reserve(ctx context.Context, r *review) error {
	if r.memory != nil {
		return nil
	}
	var needed int64
	for _, m := range r.manifests() {
		needed += footprint(m.Spec)
	}
	if limit := g.options.MemoryLimit; limit > 0 && needed > limit {
		return &tooLargeError{needed, limit}
	}
	share := min(needed, sharedMemory)
	if !queue(ctx, g.memory, share) {
		return errBusy
	}
	r.memory = &reservation{giveBack: func() { g.memory.Release(share) }}
	r.memory.hold()
	return nil
}

func (m *reservation) hold() { m.holders.Add(1) }

func (m *reservation) letGo() {
	if m.holders.Add(-1) == 0 {
		m.giveBack()
	}
}
