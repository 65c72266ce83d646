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

// allowance is a review's account of its time.
type allowance struct {
	total time.Duration
	// queueUntil is when the review stops waiting for its turn, early enough to use a turn that comes.
	queueUntil time.Time
	queued     atomic.Int64 // nanoseconds
}

type allowanceKey struct{}

// withAllowance returns a context that ends when the answer must be sent. It outlives the request's own,
// which a graceful stop cancels while the API server still waits.
func withAllowance(r *http.Request, patience time.Duration) (context.Context, context.CancelFunc) {
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 {
		timeout = defaultTimeout
	}
	timeout = min(timeout, maxTimeout)
	a := &allowance{total: timeout - min(timeout/4, maxMargin)}
	a.queueUntil = time.Now().Add(min(patience, a.total*3/4))
	return context.WithTimeout(context.WithValue(context.WithoutCancel(r.Context()), allowanceKey{}, a), a.total)
}

func allowanceOf(ctx context.Context) *allowance { return ctx.Value(allowanceKey{}).(*allowance) }

// queue takes a share of a limited resource, or reports that none came free in time.
func queue(ctx context.Context, limited *semaphore.Weighted, share int64) bool {
	if limited.TryAcquire(share) {
		return true
	}
	a, start := allowanceOf(ctx), time.Now()
	ctx, cancel := context.WithDeadline(ctx, a.queueUntil)
	defer cancel()
	err := limited.Acquire(ctx, share)
	a.queued.Add(int64(time.Since(start)))
	return err == nil
}

// delayed reports whether other reviews took enough of this one's time that it might do better another time.
func (a *allowance) delayed() bool { return time.Duration(a.queued.Load()) > a.total/10 }
