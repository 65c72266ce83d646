package e2e

import (
	"bytes"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/crdguard/crdguard/test/install"
)

// firstChart is the chart of the release 0.1.0, unchanged. Its pods run today's program here.
const firstChart = "testdata/chart-0.1.0"

func TestUpgradeFromTheFirstChartAndBack(t *testing.T) {
	// Helm 4 applies on the server, and Helm 3 as Helm 4 does when told not to.
	for _, apply := range []string{"--server-side=true", "--server-side=false"} {
		t.Run(apply, func(t *testing.T) {
			const group = "kept.example.com"
			c, ctx := bareCluster(t), t.Context()
			_, err := c.plane.Helm(ctx, "install", install.Name, firstChart, "--namespace", install.Name, "--create-namespace", apply,
				"--set", "webhook.failurePolicy=Fail,replicaCount=1")
			must(t, err)
			c.Release, err = install.Run(ctx, c.plane)
			must(t, err)
			defer c.Stop()
			c.populated(t, group)
			certificate := c.awaitKeyring(t, atRest).Data[corev1.TLSCertKey]
			wantFixedPath := func(when string) {
				t.Helper()
				if path := c.validatingPath(t); path != fixedPath {
					t.Fatalf("%s the path is %q, which a pod of the first release does not serve", when, path)
				}
				wantDenied(t, c.apply(ctx, widgets("bad.example.com", badDefault)))
			}

			// An upgrade whose pods never start leaves the guard on.
			_, err = c.plane.Helm(ctx, "upgrade", install.Name, install.Chart(), "--namespace", install.Name, "--reuse-values")
			must(t, err)
			wantFixedPath("before a new pod has started")

			// No controller runs here, so the test says how far the rollout is.
			setStatus := func(status string) {
				c.kubectl(t, "-n", install.Name, "patch", "deployment", install.Name, "--subresource=status", "-p", `{"status": `+status+`}`)
			}
			setStatus(`{"replicas": 2, "updatedReplicas": 1}`)
			must(t, c.Scale(ctx))
			wantFixedPath("while old and new pods run")

			setStatus(`{"replicas": 1, "updatedReplicas": 1}`)
			must(t, c.RollOut(ctx))
			c.wantObjectsRead(t, group)
			if !bytes.Equal(c.awaitKeyring(t, atRest).Data[corev1.TLSCertKey], certificate) {
				t.Error("the upgrade replaced the certificate")
			}

			must(t, c.Upgrade(ctx, "--reuse-values"))
			c.keepsSecretPath(t, func() {
				must(t, c.Upgrade(ctx, "--reuse-values", "--set", "webhook.timeoutSeconds=20"))
				must(t, c.Rollback(ctx, 3))
			})
			c.wantObjectsRead(t, group)

			must(t, c.Rollback(ctx, 1))
			wantFixedPath("after the rollback")
		})
	}
}
