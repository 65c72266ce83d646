package admission

import (
	"net/http"
	"sync/atomic"
	"time"
)

const idleAfter = time.Second

// activity knows whether requests are being answered.
type activity struct {
	underWay atomic.Int64
	lastDone atomic.Pointer[time.Time]
}

func (a *activity) track(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.underWay.Add(1)
		defer func() {
			a.lastDone.Store(new(time.Now()))
			a.underWay.Add(-1)
		}()
		next.ServeHTTP(w, r)
	})
}

func (a *activity) idle() bool {
	lastDone := a.lastDone.Load()
	return a.underWay.Load() == 0 && (lastDone == nil || time.Since(*lastDone) >= idleAfter)
}
