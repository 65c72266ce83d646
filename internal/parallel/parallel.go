// Package parallel spreads work over the processors.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// workers counts the goroutines at work for all calls together. Calls nest (files, their documents, a List's
// items), and without one limit the work in memory at a time would multiply with each level.
var workers atomic.Int64

// hire takes a place for a worker. With the first caller that makes one worker more than there are
// processors, which covers for one that waits on a disk or a lock.
func hire() bool {
	busy := workers.Load()
	return busy < int64(runtime.GOMAXPROCS(0)) && workers.CompareAndSwap(busy, busy+1)
}

// Each calls do for every item, starting them in order, on as many goroutines as there are processors free.
// It stops at the first error, or when ctx ends.
func Each[T any](ctx context.Context, items []T, do func(T) error) error {
	return times(ctx, len(items), func(i int) error { return do(items[i]) })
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

func times(ctx context.Context, count int, do func(int) error) error {
	loop := loop{count: int64(count), do: do}
	loop.work(ctx)
	if loop.shared.Load() {
		// While the caller only waits, another may have its place.
		workers.Add(-1)
		loop.running.Wait()
		workers.Add(1)
	}
	if failure := loop.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

type loop struct {
	count   int64
	do      func(int) error
	next    atomic.Int64
	failure atomic.Pointer[error]
	shared  atomic.Bool
	running sync.WaitGroup
}

func (l *loop) work(ctx context.Context) {
	for i := l.next.Add(1) - 1; i < l.count && l.failure.Load() == nil; i = l.next.Add(1) - 1 {
		if i+1 < l.count && hire() {
			l.shared.Store(true)
			l.running.Go(func() {
				defer workers.Add(-1)
				l.work(ctx)
			})
		}
		err := context.Cause(ctx)
		if err == nil {
			err = l.do(int(i))
		}
		if err != nil {
			l.failure.CompareAndSwap(nil, &err)
		}
	}
}
