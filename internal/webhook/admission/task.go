package admission

import (
	"context"
	"fmt"
	"runtime/debug"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdguard/crdguard/pkg/crd"
)

// task is work that cannot be interrupted. It runs apart from its review, so that the answer never waits for it too long.
type task[T any] struct {
	done   chan struct{}
	result T
	err    error
}

// start begins work on the CRDs of a review that has reserved its memory, and calls release when that has ended in any way.
func start[T any](ctx context.Context, r *review, release func(), work func(next, stored *crd.CRD) (T, error)) *task[T] {
	t := &task[T]{done: make(chan struct{})}
	r.memory.hold()
	go func() {
		defer close(t.done)
		defer r.memory.letGo()
		defer release()
		defer func() {
			if value := recover(); value != nil {
				t.err = crashed(ctx, value)
			}
		}()
		next, stored, err := r.crds()
		if t.err = err; err == nil {
			t.result, t.err = work(next, stored)
		}
	}()
	return t
}

func (t *task[T]) wait(ctx context.Context) (T, error) {
	select {
	case <-t.done:
		return t.result, t.err
	case <-ctx.Done():
		var none T
		return none, errBusy
	}
}

// crashError is a recovered panic.
type crashError struct{ value any }

func (e *crashError) Error() string {
	return fmt.Sprintf("crdguard crashed and could not judge this request: %v", e.value)
}

// crashed records a recovered panic. It must be called on the goroutine that panicked.
func crashed(ctx context.Context, value any) error {
	err := &crashError{value}
	crashes.Inc()
	log.FromContext(ctx).Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
	return err
}
