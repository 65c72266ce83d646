package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/crdguard/crdguard/test/checkout"
	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/install"
)

func TestInstallUpgradeUninstall(t *testing.T) {
	c, ctx := bareCluster(t), t.Context()
	bad := widgets("life.example.com", badDefault)
	wantClean(t, c.apply(ctx, bad, dryRun))

	c.Release = install.New(t, c.plane)
	wantDenied(t, c.apply(ctx, bad, dryRun), "spec.queues.*.workers")
	c.populated(t, "kept.example.com")

	// Helm must cope with a caBundle and rules that the pods wrote, and with a Secret that they put back.
	c.kubectl(t, "-n", install.Name, "delete", "secret", "crdguard-tls", "--wait=false")
	serving := c.awaitKeyring(t, func(*corev1.Secret) bool { return true }).Data[corev1.TLSCertKey]
	must(t, c.Upgrade(ctx, "--set", "config.mode=warn"))
	wantWarned(t, c.apply(ctx, bad, dryRun), "crdguard error[default-invalid]")
	wantWarned(t, c.remove(ctx, "widgets.kept.example.com", dryRun), "crdguard error[")
	if got := c.metric(t, "crdguard_evaluations_total", `decision="would-deny"`); got != 2 {
		t.Errorf("warn mode counted %v requests that it would deny, want 2", got)
	}
	if after := c.awaitKeyring(t, func(*corev1.Secret) bool { return true }); string(after.Data[corev1.TLSCertKey]) != string(serving) {
		t.Error("the upgrade replaced the certificate")
	}

	// The documented way out of an emergency, and back in.
	c.kubectl(t, "delete", "validatingwebhookconfiguration", install.Name)
	eventually(t, func() error {
		a := c.apply(ctx, bad, dryRun)
		return unless(a.err == nil && len(a.warnings) == 0, "the webhook is still called: %s", a)
	})
	must(t, c.Upgrade(ctx, "--reuse-values"))

	must(t, c.Uninstall(ctx))
	const kinds = "deploy,svc,sa,cm,secret,pdb,role,rolebinding,clusterrole,clusterrolebinding,validatingwebhookconfiguration," +
		"mutatingwebhookconfiguration,validatingadmissionpolicy,validatingadmissionpolicybinding"
	if left := c.kubectl(t, "get", kinds, "-A", "-o", "name"); strings.Contains(left, install.Name) {
		t.Errorf("the uninstall left objects behind:\n%s", left)
	}
	wantClean(t, c.apply(ctx, bad))
}

func TestKustomizeBase(t *testing.T) {
	c := bareCluster(t)
	// The base's namespace makes the API server warn of a pod that is not restricted.
	output, err := c.plane.Kubectl(t.Context(), "apply", "--warnings-as-errors", "-k", filepath.Join(checkout.Root(), "config", "base"))
	if err != nil {
		t.Fatal(err, output.Stdout)
	}
	c.Release, err = install.Run(t.Context(), c.plane)
	must(t, err)
	defer c.Stop()
	wantDenied(t, c.apply(t.Context(), widgets("kustomize.example.com", badDefault)))

	c.populated(t, "kept.example.com")
	for _, flags := range [][]string{nil, {"--server-side"}, {"--server-side", "--force-conflicts"}} {
		c.keepsSecretPath(t, func() {
			c.kubectl(t, append([]string{"apply", "-k", filepath.Join(checkout.Root(), "config", "base")}, flags...)...)
		})
	}
	c.wantObjectsRead(t, "kept.example.com")
}

// There is no cert-manager here, so the test issues and injects as it would.
func TestCertManagerOption(t *testing.T) {
	c, ctx := bareCluster(t), t.Context()
	for _, kind := range []string{"Certificate", "Issuer"} {
		crd := strings.NewReplacer("Widget", kind, "widgets", strings.ToLower(kind)+"s", "properties: {}", "x-kubernetes-preserve-unknown-fields: true").
			Replace(widgets("cert-manager.io", ""))
		must(t, c.apply(ctx, crd).err)
	}
	c.awaitEstablished(t)
	_, err := c.plane.Helm(ctx, "install", install.Name, install.Chart(), "-n", install.Name, "--create-namespace",
		"--set", "certificates.certManager.enabled=true,replicaCount=1")
	must(t, err)

	wanted := strings.Fields(c.kubectl(t, "-n", install.Name, "get", "certificate", install.Name, "-o", "jsonpath={.spec.secretName} {.spec.dnsNames[0]}"))
	certificate, key, err := certutil.GenerateSelfSignedCertKey(wanted[1], nil, nil)
	must(t, err)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: wanted[0]}, Data: map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key}}
	must(t, c.create(ctx, "/api/v1/namespaces/crdguard/secrets", toJSON(t, secret)).err)
	c.setBundles(t, certificate)

	c.Release, err = install.Run(ctx, c.plane)
	must(t, err)
	defer c.Stop()
	wantDenied(t, c.apply(ctx, widgets("issued.example.com", badDefault)))
	c.populated(t, "kept.example.com")
	c.wantObjectsRead(t, "kept.example.com")

	// The pods publish the path, and the CA is cert-manager's alone.
	account, err := c.plane.ServiceAccount(ctx, install.Name, install.Name)
	must(t, err)
	for kind, refusal := range map[string]string{
		"validatingwebhookconfiguration": "nothing in its webhooks but the secret path",
		"mutatingwebhookconfiguration":   "cannot get resource",
	} {
		eventually(t, func() error {
			output, _ := account.Kubectl(ctx, "patch", kind, install.Name, "--dry-run=server", "--type=json",
				"-p", `[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`)
			return unless(strings.Contains(output.Stderr, refusal), "%s: want %q, got %+v", kind, refusal, output)
		})
	}

	// Whoever writes the roles by hand may leave this right out. The pods must still start, and err on the safe side.
	c.kubectl(t, "delete", "clusterrolebinding", install.Name)
	c.kubectl(t, "create", "clusterrole", "by-hand", "--verb=get,list,watch", "--resource=customresourcedefinitions")
	c.kubectl(t, "create", "clusterrolebinding", "by-hand", "--clusterrole=by-hand", "--serviceaccount=crdguard:crdguard")
	c.Pods()[0].Kill()
	must(t, c.Scale(ctx))
	c.awaitMetric(t, 0, "crdguard_secret_path_published")
	eventually(t, func() error {
		a := c.apply(ctx, widgets("kept.example.com", sizeOnly), dryRun)
		return unless(a.denied() && !strings.Contains(a.String(), "default/first"), "want a denial that names no object, got %s", a)
	})
}

func TestBackgroundAuditAndDryRun(t *testing.T) {
	const name = "widgets.before.example.com"
	c, ctx := bareCluster(t), t.Context()
	bad, holder := widgets("before.example.com", badDefault), widgets("rivals.example.com", sizeOnly)
	wantClean(t, c.apply(ctx, bad))
	wantClean(t, c.apply(ctx, holder))
	c.awaitEstablished(t)
	wantClean(t, c.apply(ctx, sameKindAs(holder)))
	c.Release = install.New(t, c.plane)

	awaitErrors := func(crd string, want float64) {
		t.Helper()
		c.awaitMetric(t, want, "crdguard_audit_findings", `crd="`+crd+`"`, `severity="error"`)
	}
	awaitAudit := func() {
		t.Helper()
		c.awaitMetric(t, 3, "crdguard_audit_crds", `state="audited"`)
		awaitErrors(name, 1)
		awaitErrors("widgets.rivals.example.com", 0)
		events := c.kubectl(t, "events", "--for", "crd/"+name, "--no-headers")
		if strings.Count(events, "\n") != 1 || !containsAll(events, "CRDHasErrors", "default-invalid") {
			t.Errorf("want one Event with the finding, got:\n%s", events)
		}
	}
	awaitAudit()

	t.Run("dry run", func(t *testing.T) {
		program, err := controlplane.Program("webhook")
		must(t, err)
		account, err := c.plane.ServiceAccount(ctx, install.Name, install.Name)
		must(t, err)
		output, err := controlplane.Run(exec.CommandContext(ctx, program, "--dry-run", "--kubeconfig", account.Kubeconfig))
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !containsAll(output.Stdout, name, "default-invalid") {
			t.Errorf("want status 1 and the finding, got %v:\n%s", err, output.Stdout)
		}
	})

	t.Run("a new leader repeats no Event", func(t *testing.T) {
		for _, pod := range c.Pods() {
			if audited, _ := pod.Metric(ctx, "crdguard_audit_crds"); audited > 0 {
				must(t, pod.Terminate(ctx))
				break
			}
		}
		awaitAudit()
	})

	t.Run("old faults block nothing", func(t *testing.T) {
		c.kubectl(t, "label", "crd", name, "team=a")
		wantClean(t, c.apply(ctx, widgets("before.example.com", badDefault+", "+sizeOnly)))
		wantClean(t, c.apply(ctx, sameKindAs(widgets("rivals.example.com", sizeAndZone))))
	})

	t.Run("a CRD that was never established can be deleted", func(t *testing.T) {
		wantClean(t, c.remove(ctx, "gadgets.rivals.example.com"))
		awaitErrors("gadgets.rivals.example.com", 0)
	})

	t.Run("a denied deletion is reported", func(t *testing.T) {
		c.populated(t, "wanted.example.com")
		wantDenied(t, c.remove(ctx, "widgets.wanted.example.com"))
		c.awaitMetric(t, 1, "crdguard_audit_findings", `crd="widgets.wanted.example.com"`, `check="crd-deletion-waiting"`)
	})

	t.Run("a corrected CRD is cleared", func(t *testing.T) {
		must(t, c.apply(ctx, widgets("before.example.com", goodDefault+", "+sizeOnly)).err)
		awaitErrors(name, 0)
	})
}
