package webhook

import (
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/crdguard/crdguard/internal/webhook/certs"
)

type certificateSource = func(*tls.ClientHelloInfo) (*tls.Certificate, error)

// addCertificate returns the source of the serving certificate: the files in --cert-dir, or our own keeper.
func (r *replica) addCertificate() (certificateSource, error) {
	if r.certDir == "" {
		keeper, err := certs.NewKeeper(r.manager, r.live, r.certs)
		if err != nil {
			return nil, err
		}
		return keeper.GetCertificate, reportExpiry(keeper.GetCertificate)
	}
	files, err := certwatcher.New(filepath.Join(r.certDir, corev1.TLSCertKey), filepath.Join(r.certDir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, fmt.Errorf("--cert-dir: %w", err)
	}
	return files.GetCertificate, errors.Join(r.manager.Add(files), reportExpiry(files.GetCertificate))
}

func reportExpiry(source certificateSource) error {
	return metrics.Registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "crdguard_certificate_expiry_timestamp_seconds",
		Help: "When the certificate being served expires, or 0 if there is none yet.",
	}, func() float64 {
		certificate, err := source(nil)
		if err != nil {
			return 0
		}
		return float64(certificate.Leaf.NotAfter.Unix())
	}))
}
