package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdguard/crdguard/test/install"
)

func TestFaults(t *testing.T) {
	// Certificates and paths this short-lived rotate all through the test.
	c := ownCluster(t, append(strict, "--set", "certificates.lifetime=45s,webhook.secretPathLifetime=20s")...)
	c.populated(t, streamGroup)
	first := c.awaitKeyring(t, atRest)

	for _, fault := range []struct {
		name    string
		mayFail bool
		run     func(t *testing.T)
	}{
		{"the policy changes, then breaks", false, c.changePolicy},
		{"a replica stops gracefully", false, func(t *testing.T) {
			must(t, c.Pods()[0].Terminate(t.Context()))
			must(t, c.Scale(t.Context()))
		}},
		{"the certificate and the CA rotate", false, func(t *testing.T) { c.awaitRotation(t, first) }},
		{"the Secret is deleted", false, func(t *testing.T) {
			before := c.awaitKeyring(t, atRest)
			c.kubectl(t, "-n", install.Name, "delete", "secret", before.Name, "--wait=false")
			c.awaitRotation(t, before)
		}},
		{"caBundle is wiped", true, func(t *testing.T) {
			c.setBundles(t, nil)
			must(t, c.AwaitCalls(t.Context()))
		}},
		{"a replica is killed", true, func(t *testing.T) {
			c.Pods()[0].Kill()
			must(t, c.Scale(t.Context()))
		}},
		{"both replicas start at once on an empty Secret", true, func(t *testing.T) {
			for _, pod := range c.Pods() {
				pod.Kill()
			}
			c.emptySecretIsFenced(t)
			must(t, c.Scale(t.Context()))
			c.awaitServed(t, c.awaitKeyring(t, atRest))
		}},
		{"the API server restarts", true, func(t *testing.T) { must(t, c.plane.RestartAPIServer(t.Context())) }},
	} {
		t.Run(fault.name, func(t *testing.T) {
			c.during(t, fault.mayFail, func() { fault.run(t) })
			if running := len(c.Pods()); running != 2 {
				t.Fatalf("%d replicas run, want 2", running)
			}
		})
	}
}

func (c *cluster) changePolicy(t *testing.T) {
	exempt := widgets("exempt.example.com", badDefault)
	deliver := func(policy string, validPods float64) {
		t.Helper()
		c.kubectl(t, "-n", install.Name, "patch", "configmap", "crdguard-policy", "-p", fmt.Sprintf(`{"data": {"policy.yaml": %q}}`, policy))
		for _, pod := range c.Pods() {
			must(t, c.Mount(t.Context(), pod))
		}
		c.awaitMetric(t, validPods, "crdguard_policy_valid")
	}
	const (
		exempting = "exemptions: [{crd: '*.exempt.example.com', check: default-invalid, reason: testing}]"
		broken    = "{mode: warn, checks: {no-such-check: error}}"
	)
	deliver(broken, 0)
	wantDenied(t, c.apply(t.Context(), exempt, dryRun))
	deliver(exempting, 2)
	wantClean(t, c.apply(t.Context(), exempt, dryRun))
	deliver(broken, 0)
	wantClean(t, c.apply(t.Context(), exempt, dryRun))
	if log := c.Pods()[0].Log(); !strings.Contains(log, "no-such-check") {
		t.Errorf("the log does not say what is wrong with the policy:\n%s", log)
	}
	deliver("mode: enforce", 2)
	wantDenied(t, c.apply(t.Context(), exempt, dryRun))
}

// emptySecretIsFenced leaves an empty Secret. With no pod to put the old one back, it can also show that the
// ServiceAccount may not create one that Kubernetes would fill with a token.
func (c *cluster) emptySecretIsFenced(t *testing.T) {
	t.Helper()
	c.kubectl(t, "-n", install.Name, "delete", "secret", "crdguard-tls")
	account, err := c.plane.ServiceAccount(t.Context(), install.Name, install.Name)
	must(t, err)
	const token = `{"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token",
		"metadata": {"namespace": "crdguard", "name": "crdguard-tls", "annotations": {"kubernetes.io/service-account.name": "default"}}}`
	if output, _ := account.KubectlInput(t.Context(), token, "apply", "--server-side", "--dry-run=server", "-f", "-"); !strings.Contains(output.Stderr, "must be Opaque") {
		t.Errorf("want the fence to refuse a token Secret, got %+v", output)
	}
	c.kubectl(t, "-n", install.Name, "create", "secret", "generic", "crdguard-tls")
}

// atRest holds between rotations, when one CA is trusted.
func atRest(secret *corev1.Secret) bool {
	return bytes.Count(secret.Data["ca.crt"], []byte("BEGIN")) == 1
}

func (c *cluster) awaitKeyring(tb testing.TB, wanted func(*corev1.Secret) bool) (secret *corev1.Secret) {
	tb.Helper()
	eventually(tb, func() (err error) {
		if secret, err = c.API.CoreV1().Secrets(install.Name).Get(tb.Context(), "crdguard-tls", metav1.GetOptions{}); err != nil {
			return err
		}
		return unless(len(secret.Data) > 0 && wanted(secret), "the Secret does not reach the state wanted")
	})
	return secret
}

// awaitRotation returns when the CA of before is trusted no more, and the pods serve under its successor.
func (c *cluster) awaitRotation(t *testing.T, before *corev1.Secret) {
	t.Helper()
	after := c.awaitKeyring(t, func(secret *corev1.Secret) bool {
		return atRest(secret) && !bytes.Equal(secret.Data["ca.crt"], before.Data["ca.crt"])
	})
	c.awaitServed(t, after)
	eventually(t, func() error {
		published, err := c.API.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), install.Name, metav1.GetOptions{})
		must(t, err)
		return unless(!bytes.Contains(published.Webhooks[0].ClientConfig.CABundle, before.Data["ca.crt"]), "the old CA is still published")
	})
}

func (c *cluster) awaitServed(t *testing.T, secret *corev1.Secret) {
	t.Helper()
	for _, pod := range c.Pods() {
		awaitHandshake(t, pod.Address("webhook").String(), secret)
	}
}

func awaitHandshake(t *testing.T, address string, secret *corev1.Secret) {
	t.Helper()
	dialer := tls.Dialer{Config: trusting(secret)}
	eventually(t, func() error {
		connection, err := dialer.DialContext(t.Context(), "tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

func trusting(secret *corev1.Secret) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secret.Data["ca.crt"])
	return &tls.Config{RootCAs: roots, ServerName: "crdguard.crdguard.svc"}
}

// setBundles writes the caBundle of every webhook.
func (c *cluster) setBundles(t *testing.T, bundle []byte) {
	t.Helper()
	for _, kind := range []string{"mutatingwebhookconfiguration", "validatingwebhookconfiguration"} {
		var webhooks []any
		for name := range strings.FieldsSeq(c.kubectl(t, "get", kind, install.Name, "-o", "jsonpath={.webhooks[*].name}")) {
			webhooks = append(webhooks, map[string]any{"name": name, "clientConfig": map[string]any{"caBundle": bundle}})
		}
		c.kubectl(t, "patch", kind, install.Name, "-p", string(toJSON(t, map[string]any{"webhooks": webhooks})))
	}
}

func toJSON(tb testing.TB, value any) []byte {
	tb.Helper()
	text, err := json.Marshal(value)
	must(tb, err)
	return text
}

// Kubernetes accepts CRDs that no admission would have passed. The audit meets them at each start.
func TestCostlyCRDsDoNotEndTheBackgroundAudit(t *testing.T) {
	const memoryGoal = 450 << 20
	c := bareCluster(t)
	properties := func(count int, format string) string {
		fields := make([]string, count)
		for i := range fields {
			fields[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(fields, ", ")
	}
	for group, fields := range map[string]string{
		"patterns.example.com": properties(150, `f%[1]d: {type: string, pattern: '^[\p{L}\p{Z}\p{N}_.:/=+@]{1,256}%[1]d$'}`),
		"huge.example.com":     properties(40, `f%[1]d: {type: string, pattern: '%[1]d`+strings.Repeat("a{1000}", 100)+`'}`),
		"faulty.example.com":   badDefault,
	} {
		must(t, c.create(t.Context(), crdsPath, toJSON(t, parse(widgets(group, fields)))).err)
	}
	c.Release = install.New(t, c.plane, "--set", "replicaCount=1")

	c.awaitMetric(t, 1, "crdguard_audit_findings", `crd="widgets.faulty.example.com"`, `check="default-invalid"`)
	c.awaitMetric(t, 0, "crdguard_audit_crds", `state="pending"`)
	eventually(t, func() error {
		events := c.kubectl(t, "events", "--for", "crd/widgets.huge.example.com")
		return unless(containsAll(events, "CRDNotAudited", "MiB"), "want an Event that says why, got:\n%s", events)
	})
	if audited, peak := c.metric(t, "crdguard_audit_crds", `state="audited"`), c.peakMemory(t); audited != 2 || peak > memoryGoal {
		t.Errorf("%v CRDs were audited within %d MiB, want 2 within %d", audited, peak>>20, memoryGoal>>20)
	}
	t.Logf("peak memory: %d MiB", c.peakMemory(t)>>20)
}
