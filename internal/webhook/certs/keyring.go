package certs

import (
	"crypto/x509"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
)

// The Secret's keys besides tls.crt and tls.key. Every later release must be able to read them.
const (
	bundleKey   = "ca.crt"
	nextCertKey = "next.crt"
	nextKeyKey  = "next.key"
)

// keyring is the content of the shared Secret.
type keyring struct {
	serving *pair
	// next is trusted already, and is served once every API server has had time to learn that.
	next *pair
	// retiring holds the CAs of pairs that a replica may still be serving.
	retiring []*x509.Certificate
}

// readKeyring takes what is usable from a Secret's data. Whatever is not, advance replaces.
func readKeyring(data map[string][]byte, dnsName string, now time.Time) keyring {
	var ring keyring
	ring.serving, _ = parsePair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], dnsName, now)
	ring.next, _ = parsePair(data[nextCertKey], data[nextKeyKey], dnsName, now)
	trusted, _ := certutil.ParseCertsPEM(data[bundleKey])
	inUse := ring.trusted()
	ring.retiring = slices.DeleteFunc(trusted, func(ca *x509.Certificate) bool { return slices.ContainsFunc(inUse, ca.Equal) })
	return ring
}

func (r keyring) trusted() []*x509.Certificate {
	var cas []*x509.Certificate
	for _, p := range []*pair{r.serving, r.next} {
		if p != nil {
			cas = append(cas, p.ca)
		}
	}
	return append(cas, r.retiring...)
}

func (r keyring) data() (map[string][]byte, error) {
	bundle, err := certutil.EncodeCertificates(r.trusted()...)
	data := map[string][]byte{bundleKey: bundle, corev1.TLSCertKey: r.serving.certPEM, corev1.TLSPrivateKeyKey: r.serving.keyPEM}
	if r.next != nil {
		data[nextCertKey], data[nextKeyKey] = r.next.certPEM, r.next.keyPEM
	}
	return data, err
}

// rotation holds what decides a keyring's next step.
type rotation struct {
	dnsName  string
	lifetime time.Duration
	now      time.Time
	// settled says that the keyring has been published, unchanged, for long enough that everyone knows it.
	settled bool
	// forced asks for new keys although the present ones are not due.
	forced bool
}

// advance takes at most one step of: trust a new CA, serve its pair, stop trusting the old CA.
func (r keyring) advance(rot rotation) (keyring, error) {
	var err error
	switch {
	case r.serving == nil && r.next == nil:
		r.serving, err = issue(rot.dnsName, rot.now, rot.lifetime)
	case r.serving == nil:
		r.serving, r.next = r.next, nil
	case rot.forced || r.next == nil && r.serving.Leaf.NotAfter.Sub(rot.now) < rot.lifetime/3:
		if r.next != nil {
			r.retiring = append(slices.Clip(r.retiring), r.next.ca)
		}
		r.next, err = issue(rot.dnsName, rot.now, rot.lifetime)
	case rot.settled && r.next != nil:
		r = keyring{serving: r.next, retiring: []*x509.Certificate{r.serving.ca}}
	case rot.settled:
		r.retiring = nil
	}
	return r, err
}
