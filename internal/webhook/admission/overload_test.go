package admission

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admission/v1"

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
		"no room":   func(g *Guard) *semaphore.Weighted { return g.trustedRoom.Weighted },
		"no memory": func(g *Guard) *semaphore.Weighted { return g.crdMemory },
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
				want(t, ask(t.Context(), t, guard.Enforcer(), updating(roomy, tighter)), 200, "unreviewed")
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
		want(t, response, 403, "crdguard.io/accept=")
		want(t, response, 403, " 1 ")
		if took := time.Since(start); took > 9*time.Second {
			t.Errorf("the answer took %s of the API server's 10s, which may have been 9s rounded up", took)
		}
	})
}

// updateAtOnce sends harmless updates, and returns how many were admitted. The others must be told to try again.
func updateAtOnce(t *testing.T, guard *Guard, count int) int64 {
	t.Helper()
	var admitted atomic.Int64
	var callers sync.WaitGroup
	for range count {
		callers.Go(func() {
			if response := ask(t.Context(), t, guard.Enforcer(), updating(roomy, tighter)); response.Allowed {
				admitted.Add(1)
			} else {
				want(t, response, 429, "try again")
			}
		})
	}
	callers.Wait()
	synctest.Wait()
	return admitted.Load()
}

func TestABurstOfUpdatesMakesFewListsAndNoFalseDenial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var listing atomic.Int64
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
		admitted := updateAtOnce(t, guard, 100)
		if !guard.crdMemory.TryAcquire(crdMemory) || !guard.lists.TryAcquire(maxLists) {
			t.Error("the reviews did not give back all that they took")
		}
		if admitted != 2*maxLists {
			t.Errorf("%d updates were admitted, but the time was enough for %d", admitted, 2*maxLists)
		}
	})
}

func TestAStoppingServerFinishesItsReviews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		options := testOptions(engine.Enforce)
		options.Stopping = func() bool { return true }
		options.Cluster.Objects = storeFunc(func(ctx context.Context) error {
			stop()
			time.Sleep(time.Second)
			return ctx.Err()
		})
		want(t, ask(ctx, t, NewGuard(options).Enforcer(), updating(roomy, tighter)), 200, "warning[")
	})
}

func TestWorkStopsWhenTheCallerHangsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, hangUp := context.WithTimeout(t.Context(), time.Second)
		defer hangUp()
		options := testOptions(engine.Enforce)
		options.Cluster.Objects = storeFunc(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		guard, start := NewGuard(options), time.Now()
		response := ask(ctx, t, guard.Enforcer(), updating(roomy, tighter))
		synctest.Wait()
		if response.Allowed || time.Since(start) != time.Second || !guard.lists.TryAcquire(maxLists) {
			t.Errorf("after %s, the list is still held or the answer is %+v", time.Since(start), response)
		}
	})
}

func TestLongReplaysHoldUpNoCreate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := testOptions(engine.Enforce)
		options.Cluster.Objects = storeFunc(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		guard := NewGuard(options)
		var callers sync.WaitGroup
		defer callers.Wait()
		for range maxWorkers {
			callers.Go(func() { ask(t.Context(), t, guard.Enforcer(), updating(roomy, tighter)) })
		}
		synctest.Wait()
		start := time.Now()
		want(t, ask(t.Context(), t, guard.Enforcer(), creating(roomy)), 200, "")
		if waited := time.Since(start); waited > 0 {
			t.Errorf("the create waited for %s", waited)
		}
	})
}

func TestReviewsOfLargeObjectsRunOneAfterTheOther(t *testing.T) {
	large := []jsontext.Value{jsontext.Value("[{}" + strings.Repeat(",{}", 100_000) + "]")}
	synctest.Test(t, func(t *testing.T) {
		options := testOptions(engine.Enforce)
		options.Cluster.Objects = storeFunc(func(ctx context.Context) error {
			for _, page := range [][]jsontext.Value{{jsontext.Value("{}")}, large, large, large} {
				if err := ReserveObjects(ctx, page); err != nil {
					return err
				}
				select {
				case <-time.After(700 * time.Millisecond):
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
		guard := NewGuard(options)
		admitted := updateAtOnce(t, guard, 3)
		if admitted != 2 || !guard.objectMemory.TryAcquire(objectMemory) {
			t.Errorf("%d updates were admitted in the time for 2, or memory was not given back", admitted)
		}
	})
}

func TestAnAcceptedReplayThatUsesUpTheTimeHidesNoFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := testOptions(engine.Enforce)
		options.Cluster.Objects = storeFunc(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		accepted := func(to string) *admissionv1.AdmissionResponse {
			review := updating(`{"type": "object", "maxProperties": 9, "additionalProperties": {"type": "object"}}`, to)
			denial := ask(t.Context(), t, NewGuard(options).Enforcer(), review)
			token := regexp.MustCompile(`accept=(\w+)`).FindStringSubmatch(denial.Result.Message)
			if token == nil {
				t.Fatalf("no token in %+v", denial)
			}
			annotated := strings.Replace(review, `"metadata": {`, `"metadata": {"annotations": {"crdguard.io/accept": "`+token[1]+`"}, `, 1)
			return ask(t.Context(), t, NewGuard(options).Enforcer(), annotated)
		}
		want(t, accepted(`{"type": "object", "maxProperties": 8, "additionalProperties": {"type": "object"}}`), 200, "upgrade-unverified")
		want(t, accepted(strings.Replace(badDefault, "{", `{"maxProperties": 8, `, 1)), 403, "default-invalid")
	})
}
