package admission

import (
	"context"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// replayCopies is how many decoded forms of one object the replay can hold at a time.
const replayCopies = 3

// rationedStore gives one review its turn at the stored objects. The review starts with a worker, and
// trades it for a list, so that a long replay holds up no create. It lists one version at a time.
type rationedStore struct {
	guard *Guard

	hasWorker, hasList bool
	// memory is the review's share of objectMemory.
	memory int64
	// starved is set if other reviews kept this one from reading on.
	starved bool
}

type rationedStoreKey struct{}

func (s *rationedStore) Pages(ctx context.Context, stored *crd.CRD, version string, size int) iter.Seq2[upgrade.Page, error] {
	if s.hasWorker {
		s.guard.releaseWorker()
		s.hasWorker = false
		s.hasList = queue(ctx, s.guard.lists, 1) == nil
	}
	if !s.hasList {
		s.starved = true
		return failedList(errBusy)
	}
	return s.guard.options.Cluster.Objects.Pages(context.WithValue(ctx, rationedStoreKey{}, s), stored, version, size)
}

// ReserveObjects waits until the review that lists a page has the memory to decode and replay it. A store calls
// it with the context that it was given.
//
// A review keeps the share of its largest page to its end. Were reviews of large objects to take turns page
// by page, all of them would run out of time.
func ReserveObjects(ctx context.Context, items []jsontext.Value) error {
	s, rationed := ctx.Value(rationedStoreKey{}).(*rationedStore)
	if !rationed {
		return nil
	}
	var needed int64
	for _, item := range items {
		needed += replayCopies * decodedSize(item)
	}
	needed = min(needed, objectMemory)
	if needed <= s.memory {
		return nil
	}
	if s.guard.objectMemory.TryAcquire(needed - s.memory) {
		s.memory = needed
		return nil
	}
	// Two reviews that each waited while holding a part could wait for each other.
	s.releaseMemory()
	if err := queue(ctx, s.guard.objectMemory, needed); err != nil {
		s.starved = true
		return err
	}
	s.memory = needed
	return nil
}

func (s *rationedStore) releaseMemory() {
	s.guard.objectMemory.Release(s.memory)
	s.memory = 0
}

// release gives back all that the review holds.
func (s *rationedStore) release() {
	s.releaseMemory()
	if s.hasWorker {
		s.guard.releaseWorker()
	}
	if s.hasList {
		s.guard.lists.Release(1)
	}
}

func failedList(err error) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) { yield(upgrade.Page{Remaining: -1}, err) }
}
