package audit

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/crdguard/crdguard/pkg/check"
)

var (
	standingFindings = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "crdguard_audit_findings",
		Help: "Errors and warnings of installed CRDs. Only the leader reports them.",
	}, []string{"crd", "check", "severity"})
	auditedCRDs = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "crdguard_audit_crds",
		Help: "Installed CRDs that have a result (audited), and that wait for a first or a new one (pending).",
	}, []string{"state"})
)

// publish replaces a CRD's findings.
func publish(name string, findings []check.Finding) {
	standingFindings.DeletePartialMatch(prometheus.Labels{"crd": name})
	for i := range findings {
		standingFindings.WithLabelValues(name, findings[i].Check, findings[i].Severity.String()).Inc()
	}
}

func progress(audited, pending int) {
	auditedCRDs.WithLabelValues("audited").Set(float64(audited))
	auditedCRDs.WithLabelValues("pending").Set(float64(pending))
}

// withdrawAll leaves the reporting to the next leader.
func withdrawAll() {
	standingFindings.Reset()
	auditedCRDs.Reset()
}
