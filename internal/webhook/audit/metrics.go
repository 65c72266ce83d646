package audit

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	findingsGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "crdguard_audit_findings",
		Help: "Errors and warnings of installed CRDs. Only the leader reports them.",
	}, []string{"crd", "check", "severity"})
	crdsGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "crdguard_audit_crds",
		Help: "Installed CRDs that have a result (audited), that are too costly for one (skipped), and that wait for a first or a new one (pending).",
	}, []string{"state"})
)

// progress keeps the metrics of one term of a leader.
type progress struct {
	mutex                     sync.Mutex
	audited, skipped, pending sets.Set[string]
	withdrawn                 bool
}

func newProgress() *progress {
	return &progress{audited: sets.New[string](), skipped: sets.New[string](), pending: sets.New[string]()}
}

// wait counts a CRD as pending. Its last result stays until the next.
func (p *progress) wait(name string) {
	p.update(func() { p.pending.Insert(name) })
}

// finish replaces a CRD's result.
func (p *progress) finish(name string, o *outcome) {
	p.update(func() {
		p.remove(name)
		if o.skipped != nil {
			p.skipped.Insert(name)
		} else {
			p.audited.Insert(name)
		}
		for i := range o.findings {
			findingsGauge.WithLabelValues(name, o.findings[i].Check, o.findings[i].Severity.String()).Inc()
		}
	})
}

// forget drops a CRD that is gone.
func (p *progress) forget(name string) {
	p.update(func() { p.remove(name) })
}

func (p *progress) remove(name string) {
	p.audited.Delete(name)
	p.skipped.Delete(name)
	p.pending.Delete(name)
	findingsGauge.DeletePartialMatch(prometheus.Labels{"crd": name})
}

func (p *progress) update(change func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.withdrawn {
		return
	}
	change()
	crdsGauge.WithLabelValues("audited").Set(float64(p.audited.Len()))
	crdsGauge.WithLabelValues("skipped").Set(float64(p.skipped.Len()))
	crdsGauge.WithLabelValues("pending").Set(float64(p.pending.Len()))
}

// withdraw leaves the reporting to the next leader.
func (p *progress) withdraw() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.withdrawn = true
	findingsGauge.Reset()
	crdsGauge.Reset()
}
