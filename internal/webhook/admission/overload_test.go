package admission

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/crdguard/crdguard/pkg/engine"
)

// These tests run on synctest's clock, which moves only while every goroutine waits.

func occupy(limited *semaphore.Weighted) {
	for share := int64(1 << 30); share > 0; share /= 2 {
		limited.TryAcquire(share)
	}
}

func TestOverloadAsksForARetryInTime(t *testing.T) {
	for name, pick := range map[string]func(*Guard) *semaphore.Weighted{
		"no room":   func(g *Guard) *semaphore.Weighted { return g.enforcer.room },
		"no memory": func(g *Guard) *semaphore.Weighted { return g.memory },
		"no worker": func(g *Guard) *semaphore.Weighted { return g.workers },
		"no list":   func(g *Guard) *semaphore.Weighted { return g.lists },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				guard := NewGuard(testOptions(engine.Enforce))
				occupy(pick(guard))
				start := time.Now()
				response := ask(t.Context(), t, guard.Enforcer(), updating(roomy, tighter))
				want(t, response, 429, "try again")
				if response.UID != "the-uid" || response.Result.Details.RetryAfterSeconds == 0 || time.Since(start) > 9*time.Second {
					t.Errorf("after %s: %+v", time.Since(start), response)
				}

				guard = NewGuard(testOptions(engine.Warn))
				occupy(pick(guard))
				want(t, ask(t.Context(), t, guard.Enforcer(), updating(roomy, tighter)), 200, "unjudged")
			})
		})
	}
}

func TestOverloadDropsExplanationsAndPassesUnchangedSpecs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := NewGuard(testOptions(engine.Enforce))
		want(t, ask(t.Context(), t, guard.Explainer(), creating(refused)), 200, "error[")
		synctest.Wait()
		occupy(guard.workers)
		want(t, ask(t.Context(), t, guard.Explainer(), creating(refused)), 200, "")
		want(t, ask(t.Context(), t, guard.Enforcer(), updating(roomy, roomy)), 200, "")
	})
}

func TestAListThatOutlastsTheTimeIsADenialThatSaysHowFarItGot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := testOptions(engine.Enforce)
		options.Cluster.Objects = storeFunc(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		start := time.Now()
		response := ask(t.Context(), t, NewGuard(options).Enforcer(), updating(roomy, tighter))
		want(t, response, 422, "crdguard.io/accept=")
		want(t, response, 422, " 1 ")
		if took := time.Since(start); took > 9*time.Second {
			t.Errorf("the answer took %s of the API server's 10s, which may have been 9s rounded up", took)
		}
	})
}

func TestABurstOfUpdatesMakesFewListsAndNoFalseDenial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var listing, admitted atomic.Int64
		options := testOptions(engine.Enforce)
		options.Cluster.Objects = storeFunc(func(ctx context.Context) error {
			defer listing.Add(-1)
			if now := listing.Add(1); now > maxLists {
				t.Errorf("%d lists at once", now)
			}
			select {
			case <-time.After(2500 * time.Millisecond):
			case <-ctx.Done():
			}
			return ctx.Err()
		})
		guard := NewGuard(options)
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() {
				if response := ask(t.Context(), t, guard.Enforcer(), updating(roomy, tighter)); response.Allowed {
					admitted.Add(1)
				} else {
					want(t, response, 429, "try again")
				}
			})
		}
		callers.Wait()
		if !guard.memory.TryAcquire(sharedMemory) || !guard.lists.TryAcquire(maxLists) {
			t.Error("the reviews did not give back all that they took")
		}
		if got := admitted.Load(); got != 2*maxLists {
			t.Errorf("%d updates were admitted, but the time was enough for %d", got, 2*maxLists)
		}
	})
}

func TestAStoppingServerFinishesItsReviews(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	options := testOptions(engine.Enforce)
	options.Cluster.Objects = storeFunc(func(ctx context.Context) error { stop(); return ctx.Err() })
	want(t, ask(ctx, t, NewGuard(options).Enforcer(), updating(roomy, tighter)), 200, "warning[")
}
