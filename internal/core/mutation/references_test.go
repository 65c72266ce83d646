package mutation_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdguard/crdguard/internal/core/mutation"
)

func TestFillReferences(t *testing.T) {
	const (
		binding    = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\n"
		service    = "apiVersion: apiregistration.k8s.io/v1\nkind: APIService\n"
		definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n"
		byHelm     = "metadata: {annotations: {meta.helm.sh/release-namespace: shop}}\n"
		account    = "subjects: [{kind: ServiceAccount, name: a}]"
	)
	for name, test := range map[string]struct {
		head, body string
		want       string // the body afterwards, if it changes
		warnings   []string
	}{
		"only empty ServiceAccount subjects": {
			head:     binding + byHelm,
			body:     "subjects: [{kind: User}, {kind: ServiceAccount}, {kind: ServiceAccount, namespace: other}, {kind: ServiceAccount, namespace: ''}]",
			want:     "subjects: [{kind: User}, {kind: ServiceAccount, namespace: shop}, {kind: ServiceAccount, namespace: other}, {kind: ServiceAccount, namespace: shop}]",
			warnings: []string{`subjects.1.namespace was empty and is set to "shop"`, "subjects.3.namespace"},
		},
		"our annotation before Helm's": {
			head:     binding + "metadata: {annotations: {meta.helm.sh/release-namespace: shop, crdguard.io/namespace: ours}}\n",
			body:     account,
			want:     "subjects: [{kind: ServiceAccount, name: a, namespace: ours}]",
			warnings: []string{"from the annotation crdguard.io/namespace"},
		},
		"no source": {head: binding, body: account, warnings: []string{"in the annotation crdguard.io/namespace"}},
		"an invalid name does not fall through to Helm's": {
			head:     binding + "metadata: {annotations: {meta.helm.sh/release-namespace: shop, crdguard.io/namespace: \"A\\nb\"}}\n",
			body:     account,
			warnings: []string{"crdguard.io/namespace does not hold a valid namespace name"},
		},
		"APIService": {
			head: service + byHelm, body: "spec: {service: {name: a}}", want: "spec: {service: {name: a, namespace: shop}}",
			warnings: []string{"spec.service.namespace"},
		},
		"conversion service": {
			head:     definition + byHelm,
			body:     "spec: {conversion: {webhook: {clientConfig: {service: {name: a}}}}}",
			want:     "spec: {conversion: {webhook: {clientConfig: {service: {name: a, namespace: shop}}}}}",
			warnings: []string{"spec.conversion.webhook.clientConfig.service.namespace"},
		},
		"local APIService":     {head: service + byHelm, body: "spec: {service: null}"},
		"conversion by URL":    {head: definition + byHelm, body: "spec: {conversion: {webhook: {clientConfig: {url: u}}}}"},
		"RoleBinding":          {head: "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n" + byHelm, body: account},
		"another group's kind": {head: "apiVersion: example.com/v1\nkind: ClusterRoleBinding\n" + byHelm, body: account},
	} {
		t.Run(name, func(t *testing.T) {
			if test.want == "" {
				test.want = test.body
			}
			before := parse(t, test.head+test.body)
			result := mutation.FillReferences(before)
			if diff := cmp.Diff(parse(t, test.head+test.want), applied(before, result)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
			if len(result.Warnings) != len(test.warnings) {
				t.Fatalf("warnings %q, want %q", result.Warnings, test.warnings)
			}
			for i, want := range test.warnings {
				if !strings.Contains(result.Warnings[i], want) {
					t.Errorf("warning %q lacks %q", result.Warnings[i], want)
				}
			}
		})
	}
}
