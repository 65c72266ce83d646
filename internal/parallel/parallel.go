// Package parallel spreads work over the processors.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each calls do for every item, starting them in order on one goroutine per processor.
// It stops at the first error, or when ctx ends.
func Each[T any](ctx context.Context, items []T, do func(T) error) error {
	var next atomic.Int64
	count := int64(len(items))
	work := func() error {
		for i := next.Add(1) - 1; i < count; i = next.Add(1) - 1 {
			err := context.Cause(ctx)
			if err == nil {
				err = do(items[i])
			}
			if err != nil {
				next.Store(count)
				return err
			}
		}
		return nil
	}
	if count <= 1 {
		return work()
	}
	var group errgroup.Group
	for range min(len(items), runtime.GOMAXPROCS(0)) {
		group.Go(work)
	}
	return group.Wait()
}
