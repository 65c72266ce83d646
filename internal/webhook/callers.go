package webhook

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/crdguard/crdguard/internal/webhook/secretpath"
)

var validations = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "crdguard_validation_requests_total",
	Help: "Requests to the validating webhook, by whether the caller was trusted with stored objects.",
}, []string{"caller"})

// routeValidation returns the validating webhook's handler, which decides who is trusted with stored objects.
func (r *replica) routeValidation(h handlers) (http.Handler, error) {
	trusted, untrusted := counted("trusted", h.validateCRDsTrusted), counted("untrusted", h.validateCRDsUntrusted)
	switch {
	case r.trustCallers:
		return trusted, nil
	case r.secretPathLifetime == 0:
		log.Log.Info("No review will read stored objects: give --secret-path-lifetime or --trust-callers")
		return untrusted, nil
	}
	keeper, err := secretpath.NewKeeper(r.manager, r.live, secretpath.Options{
		Configuration: r.certs.Configuration, Lifetime: r.secretPathLifetime,
		Deployment: client.ObjectKey{Namespace: r.namespace, Name: r.deployment},
	})
	if err != nil {
		return nil, err
	}
	return keeper.Route(trusted, untrusted), r.manager.AddReadyzCheck("secret-path", keeper.Ready)
}

func counted(caller string, next http.Handler) http.Handler {
	requests := validations.WithLabelValues(caller)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Inc()
		next.ServeHTTP(w, r)
	})
}
