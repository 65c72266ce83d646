package admission

import (
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	// minWeight stands for what even a small review costs, and so caps their number.
	minWeight = 256 << 10
	// bodyTimeout keeps a caller that sends slowly from holding its place.
	bodyTimeout = 5 * time.Second
	idleAfter   = time.Second
)

// intake lets reviews in by size, before their bodies are read, and answers those that find no room in time.
// Left to time out, they would pass under failurePolicy: Ignore.
type intake struct {
	name     string
	next     http.Handler
	room     *semaphore.Weighted
	capacity int64
	patience time.Duration
	turnAway func(error) admission.Response

	active   atomic.Int64
	lastDone atomic.Pointer[time.Time]
}

func newIntake(name string, handler admission.HandlerFunc, capacity int64, patience time.Duration, turnAway func(error) admission.Response) *intake {
	in := &intake{
		name: name, next: Serve(name, handler), turnAway: turnAway,
		room: semaphore.NewWeighted(capacity), capacity: capacity, patience: patience,
	}
	in.lastDone.Store(&time.Time{})
	return in
}

func (in *intake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	in.active.Add(1)
	defer func() {
		in.lastDone.Store(new(time.Now()))
		in.active.Add(-1)
	}()
	ctx, cancel := withAllowance(r, in.patience)
	defer cancel()

	weight := min(max(r.ContentLength, minWeight), in.capacity)
	if r.ContentLength < 0 {
		weight = min(maxBody, in.capacity)
	}
	admitted := queue(ctx, in.room, weight)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // only a connection can be slow
	if !admitted {
		response := in.turnAway(errBusy)
		response.UID = skimUID(r.Body)
		respond(w, in.name, &response)
		return
	}
	defer in.room.Release(weight)
	in.next.ServeHTTP(w, r.WithContext(ctx))
}

func (in *intake) idle() bool {
	return in.active.Load() == 0 && time.Since(*in.lastDone.Load()) >= idleAfter
}
