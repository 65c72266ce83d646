package admission

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// defaultTimeout and maxTimeout are Kubernetes' own for a webhook.
	defaultTimeout = 10 * time.Second
	maxTimeout     = 30 * time.Second
	// maxMargin covers the API server's rounding of its timeout up to a second, and the way there and back.
	maxMargin = 3 * time.Second
)

// timeBudget is the time that one review has, and how much of it went on waiting for others.
type timeBudget struct {
	total time.Duration
	// queueUntil is when the review stops waiting for its turn, early enough to use a turn that comes.
	queueUntil time.Time
	queued     atomic.Int64 // nanoseconds
}

type timeBudgetKey struct{}

// withTimeBudget returns a context that ends when the answer must be sent, or when the caller hangs up.
// A graceful stop cancels the request's context too, but then the API server still waits.
func withTimeBudget(r *http.Request, patience time.Duration, stopping func() bool) (context.Context, context.CancelFunc) {
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 {
		timeout = defaultTimeout
	}
	timeout = min(timeout, maxTimeout)
	budget := &timeBudget{total: timeout - min(timeout/4, maxMargin)}
	budget.queueUntil = time.Now().Add(min(patience, budget.total*3/4))

	ctx := context.WithValue(context.WithoutCancel(r.Context()), timeBudgetKey{}, budget)
	ctx, cancel := context.WithTimeout(ctx, budget.total)
	stopWatching := context.AfterFunc(r.Context(), func() {
		if !stopping() {
			cancel()
		}
	})
	return ctx, func() {
		stopWatching()
		cancel()
	}
}

func timeBudgetOf(ctx context.Context) *timeBudget { return ctx.Value(timeBudgetKey{}).(*timeBudget) }

// queue takes a share of a limited resource, or returns errBusy if none comes free in time.
func queue(ctx context.Context, limited *semaphore.Weighted, share int64) error {
	if limited.TryAcquire(share) {
		return nil
	}
	budget, start := timeBudgetOf(ctx), time.Now()
	ctx, cancel := context.WithDeadline(ctx, budget.queueUntil)
	defer cancel()
	err := limited.Acquire(ctx, share)
	budget.queued.Add(int64(time.Since(start)))
	if err != nil {
		return errBusy
	}
	return nil
}

// beforeTheAnswer returns a context that ends a little before ctx, to leave time for saying how far the review got.
func beforeTheAnswer(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, _ := ctx.Deadline()
	return context.WithDeadline(ctx, deadline.Add(-min(timeBudgetOf(ctx).total/10, time.Second)))
}

// delayed reports whether other reviews took enough of this one's time that it might do better another time.
func (b *timeBudget) delayed() bool { return time.Duration(b.queued.Load()) > b.total/10 }
