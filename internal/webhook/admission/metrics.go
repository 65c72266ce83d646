package admission

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

var (
	evaluations = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "crdguard_evaluations_total",
		Help: "Admission reviews answered.",
	}, []string{"webhook", "decision"})
	durations = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "crdguard_evaluation_duration_seconds",
		Help:    "Time from reading an admission review to deciding on it.",
		Buckets: []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30},
	}, []string{"webhook"})
	findingsSeen = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "crdguard_findings_total",
		Help: "Errors and warnings reported at admission.",
	}, []string{"check", "severity"})
	crashes = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "crdguard_crashes_total",
		Help: "Panics of a check or a handler that were turned into warnings.",
	})
)

func count(findings []check.Finding) {
	for i := range findings {
		findingsSeen.WithLabelValues(findings[i].Check, findings[i].Severity.String()).Inc()
		if findings[i].Check == engine.CheckCrashed.Name {
			crashes.Inc()
		}
	}
}

func decisionOf(response *admission.Response) string {
	if !response.Allowed {
		switch response.Result.Code {
		case http.StatusTooManyRequests:
			return "busy"
		case http.StatusUnprocessableEntity:
			return "denied"
		case http.StatusRequestEntityTooLarge:
			return "too-large"
		}
		return "malformed"
	}
	switch {
	case response.AuditAnnotations[unjudgedKey] != "":
		return "unjudged"
	case response.AuditAnnotations[wouldDenyKey] != "":
		return "would-deny"
	case len(response.Patches) > 0 || len(response.Patch) > 0:
		return "patched"
	case len(response.Warnings) > 0:
		return "warned"
	}
	return "allowed"
}
