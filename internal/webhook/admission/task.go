package admission

import (
	"context"
	"fmt"
	"runtime/debug"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

// task is a call of the engine. It runs apart from its handler, so that the answer never waits for a step
// that cannot be interrupted, such as compiling one rule.
type task struct {
	done   chan struct{}
	answer answer
	err    error
}

// startTask begins work on a write that has reserved its memory, and calls release when that has ended in any way.
func startTask(ctx context.Context, w *crdWrite, release func(), work func() (answer, error)) *task {
	t := &task{done: make(chan struct{})}
	w.memory.hold()
	go func() {
		defer close(t.done)
		defer w.memory.letGo()
		defer release()
		defer func() {
			if value := recover(); value != nil {
				t.err = crashed(ctx, value)
			}
		}()
		t.answer, t.err = work()
	}()
	return t
}

func (t *task) wait(ctx context.Context) (answer, error) {
	select {
	case <-t.done:
		return t.answer, t.err
	case <-ctx.Done():
		return answer{}, errBusy
	}
}

func (g *Guard) releaseWorker() { g.workers.Release(1) }

// crashError is a recovered panic.
type crashError struct{ value any }

func (e *crashError) Error() string {
	return fmt.Sprintf("crdguard crashed and could not review this request: %v", e.value)
}

// crashed records a recovered panic. It must be called on the goroutine that panicked.
func crashed(ctx context.Context, value any) error {
	err := &crashError{value}
	crashes.Inc()
	log.FromContext(ctx).Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
	return err
}
