package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// clockSkew is how far an API server's clock may be behind ours.
const clockSkew = time.Hour

// pair is a serving certificate with its key and the CA that signed it.
type pair struct {
	tls.Certificate
	ca              *x509.Certificate
	certPEM, keyPEM []byte
}

// issue makes a pair under a CA of its own. The CA's key is thrown away, so that nobody can sign with it again.
func issue(dnsName string, now time.Time, lifetime time.Duration) (*pair, error) {
	ca, caKey, err := sign(&x509.Certificate{
		Subject:   pkix.Name{CommonName: "crdguard CA " + now.UTC().Format(time.RFC3339)},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}, nil, nil)
	if err != nil {
		return nil, err
	}
	leaf, key, err := sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "crdguard"}, DNSNames: []string{dnsName},
		NotBefore: ca.NotBefore, NotAfter: ca.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca, caKey)
	if err != nil {
		return nil, err
	}
	certPEM, err := certutil.EncodeCertificates(leaf, ca)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	return parsePair(certPEM, keyPEM, dnsName, now)
}

// sign makes a key and a certificate for it, self-signed if there is no parent.
func sign(template, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if parent == nil {
		parent, parentKey = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return certificate, key, err
}

// parsePair reads a chain that ends in its CA, and fails unless it can serve dnsName now.
func parsePair(certPEM, keyPEM []byte, dnsName string, now time.Time) (*pair, error) {
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, err
	}
	ca, err := x509.ParseCertificate(certificate.Certificate[len(certificate.Certificate)-1])
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(ca)
	if _, err := certificate.Leaf.Verify(x509.VerifyOptions{DNSName: dnsName, Roots: roots, CurrentTime: now}); err != nil {
		return nil, fmt.Errorf("the certificate cannot serve %s: %w", dnsName, err)
	}
	return &pair{Certificate: certificate, ca: ca, certPEM: certPEM, keyPEM: keyPEM}, nil
}
