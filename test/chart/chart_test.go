package chart

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/checkout"
	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/install"
)

var update = flag.Bool("update", false, "rewrite the kustomize base")

func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	program, err := controlplane.Tool("helm")
	if err != nil {
		t.Fatal(err)
	}
	output, err := controlplane.Run(exec.CommandContext(t.Context(), program, args...))
	return output.Stdout, err
}

func render(t *testing.T, values string) (string, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "values.yaml")
	if err := os.WriteFile(file, []byte(values), 0o600); err != nil {
		t.Fatal(err)
	}
	return helm(t, "template", install.Name, install.Chart(), "--namespace", install.Name, "--kube-version", "1.34.0", "--values", file)
}

func mustRender(t *testing.T, values string) string {
	t.Helper()
	manifests, err := render(t, values)
	if err != nil {
		t.Fatal(err)
	}
	return manifests
}

func TestLint(t *testing.T) {
	if output, err := helm(t, "lint", "--strict", install.Chart()); err != nil {
		t.Fatal(err, output)
	}
}

func TestKustomizeBaseIsCurrent(t *testing.T) {
	helmNoise := regexp.MustCompile(`(?m)^(# Source: .*)?\n`)
	want := "# Generated from charts/crdguard by `make generate`. Do not edit.\n" + helmNoise.ReplaceAllString(mustRender(t, ""), "")
	path := filepath.Join(checkout.Root(), "config", "base", "crdguard.yaml")
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("%s is stale; run make generate (-chart +file):\n%s", path, diff)
	}
}

func TestTheSamplePolicyMeansTheSameThroughTheChart(t *testing.T) {
	sample, err := os.ReadFile(filepath.Join(checkout.Root(), "config", "samples", "policy.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	_, rendered, _ := strings.Cut(mustRender(t, "config:\n  "+strings.ReplaceAll(string(sample), "\n", "\n  ")), "policy.yaml: |\n")
	rendered, _, _ = strings.Cut(rendered, "\n---")
	want, wantErr := engine.ParsePolicy(sample)
	got, gotErr := engine.ParsePolicy([]byte(rendered))
	if diff := cmp.Diff(want, got); wantErr != nil || gotErr != nil || diff != "" {
		t.Errorf("errors: %v and %v; -file +chart:\n%s", wantErr, gotErr, diff)
	}
}

func TestValues(t *testing.T) {
	for name, test := range map[string]struct {
		values     string
		has, lacks []string
	}{
		"defaults": {
			has:   []string{"replicas: 2", "kind: PodDisruptionBudget", "escalate", "kind: ValidatingAdmissionPolicyBinding", "crdguard:v"},
			lacks: []string{"caBundle:", "path: /validate-crds", "--trust-callers", "helm.sh/hook", "failurePolicy: Fail\n    timeoutSeconds", "customresourcedefinitions/", `"*"`, "coreos.com", "[namespaces]"},
		},
		"fixed API groups": {
			values: "rbac: {apiGroups: [example.com]}",
			has:    []string{`apiGroups: ["example.com"]`},
			lacks:  []string{"escalate", "--reader-role", "crdguard-reader"},
		},
		"cert-manager": {
			values: "certificates: {certManager: {enabled: true}}",
			has:    []string{"kind: Certificate", "kind: Issuer", "inject-ca-from: crdguard/crdguard", "--cert-dir=", "- crdguard.crdguard.svc", "--secret-path-lifetime=1h", "policyName: crdguard-webhooks"},
			lacks:  []string{"kind: Secret", "[secrets]", "--cert-secret", "[mutatingwebhookconfigurations, validatingwebhookconfigurations]\n    resourceNames: [crdguard]\n    verbs"},
		},
		"cert-manager with an issuer": {
			values: "certificates: {certManager: {enabled: true, issuerRef: {kind: ClusterIssuer, name: internal}}}",
			has:    []string{"name: internal"},
			lacks:  []string{"kind: Issuer"},
		},
		"no mutating webhook": {
			values: "{webhook: {explainRefusals: false}, mutations: {namespace: {enabled: false}, changeCause: {enabled: false}}}",
			lacks:  []string{"kind: MutatingWebhookConfiguration"},
		},
		"one replica":  {values: "replicaCount: 1", lacks: []string{"PodDisruptionBudget"}},
		"no audit":     {values: "audit: {enabled: false}", has: []string{"--audit=false", "[events]", "[subjectaccessreviews]"}},
		"host network": {values: "webhook: {hostNetwork: true, port: 10260}", has: []string{"hostNetwork: true", "--listen=:10260", "maxSurge: 0"}},
		"a bare off":   {values: "config: {checks: {default-invalid: off}}", has: []string{`default-invalid: "off"`}},
		"strict":       {values: "config: {strict: ['*']}", has: []string{"strict:\n    - '*'"}},
		"a budget":     {values: "config: {budgets: {schema: 50000000}}", has: []string{"schema: 50000000"}},
		"a digest":     {values: "image: {digest: 'sha256:" + strings.Repeat("0", 64) + "'}", has: []string{"crdguard@sha256:0"}},
		"own RBAC": {
			values: "{rbac: {create: false}, serviceAccount: {create: false, name: ours}}",
			has:    []string{`serviceAccountName: "ours"`},
			lacks:  []string{"kind: ClusterRole", "kind: ServiceAccount", "--reader-role"},
		},
		"labels cannot break the selector": {
			values: "{commonLabels: {app.kubernetes.io/name: other, team: a}, podLabels: {app.kubernetes.io/instance: other}}",
			has:    []string{"team: a"},
			lacks:  []string{": other"},
		},
		"extra objects": {
			values: `extraObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-extra"}}]`,
			has:    []string{"crdguard-extra"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			manifests := mustRender(t, test.values)
			for _, text := range test.has {
				if !strings.Contains(manifests, text) {
					t.Errorf("%q is missing", text)
				}
			}
			for _, text := range test.lacks {
				if strings.Contains(manifests, text) {
					t.Errorf("%q is present", text)
				}
			}
		})
	}
}

func TestBadValuesAreNamed(t *testing.T) {
	for values, want := range map[string]string{
		"replicas: 3":                                                       "replicas",
		"webhook: {failurPolicy: Fail}":                                     "failurPolicy",
		"webhook: {timeoutSeconds: 60}":                                     "timeoutSeconds",
		"webhook: {hostNetwork: true}":                                      "other than 10250",
		"webhook: {secretPathLifetime: 0s}":                                 "secretPathLifetime",
		"health: {port: 8080}":                                              "must differ",
		"config: {mode: audit}":                                             "mode",
		"config: {exemptions: [{crd: a.example.com}]}":                      "reason",
		"rbac: {apiGroups: ['*']}":                                          "apiGroups",
		"rbac: {apiGroups: ['']}":                                           "apiGroups",
		"serviceAccount: {create: false}":                                   "serviceAccount.name",
		"certificates: {certManager: {issuerRef: {name: a}}}":               "needs certificates.certManager.enabled",
		"mutations: {namespace: {inherit: {labels: [a]}}}":                  "needs both",
		"mutations: {namespace: {inherit: {labels: [a], kinds: [Secret]}}}": "cannot hold Secret",
	} {
		if _, err := render(t, values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", values, err, want)
		}
	}
}
