package admission

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Serve puts a handler on HTTP, counts and times its decisions, and turns its panics into warnings.
// controller-runtime would turn them into denials, which failurePolicy: Ignore does not rescue.
func Serve(name string, handler admission.Handler) http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) (response admission.Response) {
		timer := prometheus.NewTimer(durations.WithLabelValues(name))
		defer func() {
			if value := recover(); value != nil {
				response = unjudged(crashed(ctx, value))
			}
			timer.ObserveDuration()
			evaluations.WithLabelValues(name, decisionOf(&response)).Inc()
		}()
		return handler.Handle(ctx, request)
	})}
}
