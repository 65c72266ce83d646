package admission

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Serve puts a handler on HTTP, and counts and times its decisions.
func Serve(name string, handler admission.Handler) http.Handler {
	webhook := &admission.Webhook{Handler: surviving(handler)}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer prometheus.NewTimer(durations.WithLabelValues(name)).ObserveDuration()
		request, err := readRequest(w, r)
		if err != nil {
			log.Log.Error(err, "Malformed review", "webhook", name, "from", r.RemoteAddr)
			respond(w, name, new(admission.Errored(http.StatusBadRequest, err)))
			return
		}
		respond(w, name, new(webhook.Handle(r.Context(), request)))
	})
}

// surviving turns a panic into a warning. controller-runtime would turn it into a denial, which
// failurePolicy: Ignore does not rescue.
func surviving(handler admission.Handler) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) (response admission.Response) {
		defer func() {
			if value := recover(); value != nil {
				response = unjudged(crashed(ctx, value))
			}
		}()
		return handler.Handle(ctx, request)
	}
}
