package secretpath

import (
	"context"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// rereadInterval bounds the requests to the API server that callers with wrong paths can cause.
	rereadInterval = 200 * time.Millisecond
	rereadTimeout  = 2 * time.Second
)

// Route sends a review on a recently published path to trusted, and any other to untrusted. Neither sees the path.
func (k *Keeper) Route(trusted, untrusted http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		anonymous := r.Clone(r.Context())
		anonymous.URL.Path, anonymous.URL.RawPath, anonymous.RequestURI = Prefix, "", ""
		if !k.trusts(r.Context(), r.URL.Path) {
			untrusted.ServeHTTP(w, anonymous)
			return
		}
		trusted.ServeHTTP(w, anonymous)
		if r.Context().Err() != nil {
			// The API server has given up on the call.
			k.schedule.noteOutage(time.Now())
		}
	})
}

func (k *Keeper) trusts(ctx context.Context, path string) bool {
	arrival := time.Now()
	if !secretForm.MatchString(path) {
		return false
	}
	if k.recent.has(path, arrival) {
		return true
	}
	// The API server may have learnt of another replica's path before we have.
	k.reread(ctx, arrival)
	return k.recent.has(path, arrival)
}

// reread returns after a read of the configuration that began no earlier than since. Callers that wait share one.
func (k *Keeper) reread(ctx context.Context, since time.Time) {
	k.rereading.Lock()
	defer k.rereading.Unlock()
	if k.lastReread.After(since) {
		return
	}
	time.Sleep(time.Until(k.lastReread.Add(rereadInterval)))
	k.lastReread = time.Now()
	// Others rely on this read, so its caller must not be able to cancel it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rereadTimeout)
	defer cancel()
	if _, err := k.read(ctx); err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell whether a caller is the API server")
	}
}
