package admission

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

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

// The values of the label "decision". decisionWouldDeny and decisionUnreviewed are also the keys under which
// the API server's audit log gets what a response alone does not show.
const (
	decisionAllowed    = "allowed"
	decisionWarned     = "warned"
	decisionPatched    = "patched"
	decisionWouldDeny  = "would-deny"
	decisionUnreviewed = "unjudged"
	decisionDenied     = "denied"
	decisionBusy       = "busy"
	decisionTooLarge   = "too-large"
	decisionMalformed  = "malformed"
)

func (a *answer) countFindings() {
	for kind, count := range a.findings {
		findingsSeen.WithLabelValues(kind.check, kind.severity.String()).Add(float64(count))
		if kind.check == engine.CheckCrashed.Name {
			crashes.Add(float64(count))
		}
	}
}

func decisionOf(response *admission.Response) string {
	if !response.Allowed {
		switch response.Result.Code {
		case http.StatusTooManyRequests:
			return decisionBusy
		case http.StatusForbidden:
			return decisionDenied
		case http.StatusRequestEntityTooLarge:
			return decisionTooLarge
		}
		return decisionMalformed
	}
	switch {
	case response.AuditAnnotations[decisionUnreviewed] != "":
		return decisionUnreviewed
	case response.AuditAnnotations[decisionWouldDeny] != "":
		return decisionWouldDeny
	case len(response.Patches) > 0 || len(response.Patch) > 0:
		return decisionPatched
	case len(response.Warnings) > 0:
		return decisionWarned
	}
	return decisionAllowed
}
