package parallel

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func TestMapKeepsOrderWhenNested(t *testing.T) {
	numbers := make([]int, 100)
	for i := range numbers {
		numbers[i] = i
	}
	sums, err := Map(t.Context(), numbers, func(n int) (int, error) {
		var sum atomic.Int64
		err := Each(t.Context(), numbers[:n], func(int) error {
			runtime.Gosched()
			sum.Add(1)
			return nil
		})
		return int(sum.Load()), err
	})
	if err != nil || !slices.Equal(sums, numbers) || workers.Load() != 0 {
		t.Errorf("got %v, %v, with %d workers left", sums, err, workers.Load())
	}
}

func TestItemsRunAtTheSameTime(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	// Run one after the other, the first would wait for ever.
	err := Each(t.Context(), []int{1, 2}, func(int) error {
		both.Done()
		both.Wait()
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestStops(t *testing.T) {
	broken, items := errors.New("broken"), make([]int, 10_000)
	var calls atomic.Int64
	fail := func(int) error {
		calls.Add(1)
		return broken
	}
	if err := Each(t.Context(), items, fail); !errors.Is(err, broken) || calls.Load() > int64(runtime.GOMAXPROCS(0))+1 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Each(ended, items, fail); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
