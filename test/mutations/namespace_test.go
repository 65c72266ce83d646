package mutations_test

import (
	"fmt"
	"strings"
)

const (
	binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: a, annotations: {%s}},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view},
		subjects: [{kind: ServiceAccount, name: a}, {kind: ServiceAccount, name: b, namespace: other}, {kind: User, name: c}]}`
	apiService = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com, annotations: {%s}},
		spec: {group: example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {name: a}}}`
	definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com, annotations: {%s}},
		spec: {group: example.com, scope: Cluster, names: {kind: Thing, plural: things},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}],
			conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: a}}}}}}`
	toShop = "crdguard.io/namespace: shop"
)

// dryRun returns a field of what the API server would store. The line before the manifest keeps kubectl from reading it as JSON.
func (s *session) dryRun(manifest, field string) (string, error) {
	output, err := s.try("---\n"+manifest, "create", "--filename=-", "--dry-run=server", "--validate=false", "-o=jsonpath={"+field+"}")
	return output.Stdout + output.Stderr, err
}

func testReferences(s *session) {
	for _, test := range []struct{ manifest, field, want string }{
		{fmt.Sprintf(binding, "ClusterRoleBinding", "%s"), ".subjects[*].namespace", "shop other"},
		{apiService, ".spec.service.namespace", "shop"},
		{definition, ".spec.conversion.webhook.clientConfig.service.namespace", "shop"},
	} {
		got, err := s.dryRun(fmt.Sprintf(test.manifest, toShop), test.field)
		if err != nil || !strings.HasPrefix(got, test.want+"Warning: ") || !strings.Contains(got, `was empty and is set to "shop"`) || strings.Contains(got, "Required") {
			s.Errorf("%s: got %q, %v; want %q and a warning of the fill", test.field, got, err, test.want)
		}
		got, err = s.dryRun(fmt.Sprintf(test.manifest, ""), test.field)
		if err == nil || !strings.Contains(got, "in the annotation crdguard.io/namespace") {
			s.Errorf("%s with no annotation: got %q, %v; want the API server's refusal and our hint", test.field, got, err)
		}
	}

	if got, err := s.dryRun(fmt.Sprintf(binding, "RoleBinding", toShop), ".subjects[*].namespace"); err != nil || got != "other" {
		s.Errorf("a RoleBinding's subjects have the namespaces %q, %v; want them untouched", got, err)
	}
}

func testInheritance(s *session) {
	const (
		configMap = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {%s}}}"
		keys      = `.metadata.labels.team}/{.metadata.labels.unlisted}/{.metadata.annotations.example\.com/owner`
	)
	stored := func(name string) string { return s.kubectl("get", name, "-o=jsonpath={"+keys+"}").Stdout }
	s.kubectl("label", "namespace", s.namespace, "team=shop", "unlisted=x")
	s.kubectl("annotate", "namespace", s.namespace, "example.com/owner=alice")
	s.kubectl("create", "configmap", "earlier")

	const inherit = "mutations.namespace.inherit."
	s.upgradeRelease(inherit+"labels={team,tier}", inherit+"annotations={example.com/owner}", inherit+"kinds={ConfigMap,Deployment.apps}")
	s.eventually(func() error {
		if got, err := s.dryRun(fmt.Sprintf(configMap, "probe", ""), keys); got != "shop//alice" {
			return fmt.Errorf("nothing is inherited: %q, %w", got, err)
		}
		return nil
	})

	s.send(fmt.Sprintf(configMap, "plain", ""), "apply")
	s.send(fmt.Sprintf(configMap, "own", "team: mine"), "apply")
	s.kubectl("create", "deployment", "shop", "--image=shop:1")
	s.kubectl("create", "secret", "generic", "unlisted")
	s.kubectl("label", "configmap/earlier", "touched=yes")
	for name, want := range map[string]string{
		"configmap/plain": "shop//alice", "configmap/own": "mine//alice", "deployment/shop": "shop//alice", "secret/unlisted": "//", "configmap/earlier": "//",
	} {
		s.equal(name, stored(name), want)
	}
	s.send(fmt.Sprintf(configMap, "plain", ""), "diff")

	s.kubectl("label", "namespace", s.namespace, "--overwrite", "team=renamed")
	s.send(fmt.Sprintf(configMap, "plain", ""), "replace")
	s.equal("a replaced object", stored("configmap/plain"), "shop//alice")
	s.kubectl("create", "configmap", "later")
	s.equal("a later object", stored("configmap/later"), "renamed//alice")
}
