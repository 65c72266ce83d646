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
	return times(ctx, len(items), func(i int) error { return do(items[i]) })
}

func times(ctx context.Context, count int, do func(int) error) error {
	var next atomic.Int64
	work := func() error {
		for i := next.Add(1) - 1; i < int64(count); i = next.Add(1) - 1 {
			err := context.Cause(ctx)
			if err == nil {
				err = do(int(i))
			}
			if err != nil {
				next.Store(int64(count))
				return err
			}
		}
		return nil
	}
	if count <= 1 {
		return work()
	}
	var group errgroup.Group
	for range min(count, runtime.GOMAXPROCS(0)) {
		group.Go(work)
	}
	return group.Wait()
}

// Map is Each for work with a result. The results are in the order of the items.
func Map[T, R any](ctx context.Context, items []T, do func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	if err := times(ctx, len(items), func(i int) (err error) {
		results[i], err = do(items[i])
		return err
	}); err != nil {
		return nil, err
	}
	return results, nil
}
