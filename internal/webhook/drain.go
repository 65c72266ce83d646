package webhook

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

// drain moves traffic away from a replica before it stops listening.
type drain struct{ begun atomic.Bool }

// after begins to drain when stop ends, and returns a context that ends a delay later.
func (d *drain) after(stop context.Context, delay time.Duration) context.Context {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	context.AfterFunc(stop, func() {
		log.Log.Info("Draining", "delay", delay.String())
		d.begun.Store(true)
		time.AfterFunc(delay, cancel)
	})
	return ctx
}

// wrap makes the API server give up each connection after its next answer. Were we to close an idle one,
// a review might be on its way over it, and a POST is not sent twice.
func (d *drain) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.begun.Load() {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

func (d *drain) check(*http.Request) error {
	if d.begun.Load() {
		return errors.New("this replica is stopping")
	}
	return nil
}
