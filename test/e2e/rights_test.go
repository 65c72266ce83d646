package e2e

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdguard/crdguard/test/install"
)

func TestTheReaderRoleFollowsTheCRDs(t *testing.T) {
	const group = "followed.example.com"
	c := sharedCluster(t)
	awaitRule := func(want bool) {
		t.Helper()
		eventually(t, func() error {
			role, err := c.API.RbacV1().ClusterRoles().Get(t.Context(), "crdguard-reader", metav1.GetOptions{})
			must(t, err)
			got := slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
				return slices.Equal(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), []string{group, "widgets", "list"})
			})
			return unless(got == want, "the role's rules are %v", role.Rules)
		})
	}
	wantClean(t, c.apply(t.Context(), widgets(group, sizeOnly)))
	awaitRule(true)
	wantClean(t, c.remove(t.Context(), "widgets."+group))
	awaitRule(false)
}

func TestTheServiceAccountCannotReachSecrets(t *testing.T) {
	c := sharedCluster(t)
	account, err := c.plane.ServiceAccount(t.Context(), install.Name, install.Name)
	must(t, err)
	c.kubectl(t, "-n", install.Name, "create", "secret", "generic", "neighbour")

	for _, command := range []string{
		"get secrets -A", "-n crdguard get secrets", "-n crdguard get secret neighbour", "-n crdguard create secret generic mine",
		"create clusterrole mine --verb=get --resource=secrets",
		"create clusterrolebinding mine --clusterrole=cluster-admin --serviceaccount=crdguard:crdguard",
		"label clusterrole crdguard a=b", "delete validatingadmissionpolicybinding crdguard-reader",
	} {
		if output, err := account.Kubectl(t.Context(), strings.Fields(command)...); err == nil || !strings.Contains(output.Stderr, "forbidden") {
			t.Errorf("kubectl %s: want it forbidden, got %q", command, output.Stderr)
		}
	}

	// The fences come into force a moment after the install, so these are dry runs until they are refused.
	fenced := func(message, input string, args ...string) {
		t.Helper()
		eventually(t, func() error {
			output, _ := account.KubectlInput(t.Context(), input, append(args, "--dry-run=server")...)
			return unless(strings.Contains(output.Stderr, message), "%s %s: want %q, got %+v", args, input, message, output)
		})
	}
	for rest, message := range map[string]string{
		`rules: [{apiGroups: [""], resources: [secrets], verbs: [list]}]`:                                        "may hold only list",
		`rules: [{apiGroups: [example.com, ""], resources: [secrets], verbs: [list]}]`:                           "may hold only list",
		`rules: [{apiGroups: ["*"], resources: [secrets], verbs: [list]}]`:                                       "may hold only list",
		`rules: [{apiGroups: [example.com], resources: ["*"], verbs: [list]}]`:                                   "may hold only list",
		`rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [list, bind]}]`:      "may hold only list",
		`rules: [{nonResourceURLs: ["/logs"], verbs: [list]}]`:                                                   "may hold only list",
		`aggregationRule: {clusterRoleSelectors: [{matchLabels: {kubernetes.io/bootstrapping: rbac-defaults}}]}`: "no aggregation rule",
		`rules: []`: "may not relabel",
	} {
		fenced(message, "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: crdguard-reader}\n"+rest, "replace", "--validate=false", "-f", "-")
	}
	for _, patch := range []string{
		`{"op": "replace", "path": "/webhooks/0/rules/0/resources", "value": ["secrets"]}`,
		`{"op": "replace", "path": "/webhooks/0/clientConfig/service/name", "value": "other"}`,
		`{"op": "replace", "path": "/webhooks/0/clientConfig/service/port", "value": 8080}`,
		`{"op": "replace", "path": "/webhooks/0/clientConfig/service/path", "value": "/mutate-change-cause"}`,
		`{"op": "remove", "path": "/webhooks/0/clientConfig/service/path"}`,
		`{"op": "remove", "path": "/webhooks/0"}`,
	} {
		for _, kind := range []string{"mutatingwebhookconfiguration", "validatingwebhookconfiguration"} {
			fenced("nothing in its webhooks but caBundle and the secret path", "", "patch", kind, install.Name, "--type=json", "-p", "["+patch+"]")
		}
	}
	fenced("may not change the metadata", "", "annotate", "validatingwebhookconfiguration", install.Name, "cert-manager.io/inject-ca-from=other/ca")
}

func TestFixedRights(t *testing.T) {
	c := ownCluster(t, "--set", "rbac.apiGroups={listed.example.com},replicaCount=1")
	for _, group := range []string{"listed.example.com", "unlisted.example.com"} {
		wantClean(t, c.apply(t.Context(), widgets(group, sizeAndZone)))
	}
	c.populated(t, "listed.example.com")
	wantWarned(t, c.apply(t.Context(), widgets("listed.example.com", smallerSize)), "spec.size")

	c.populated(t, "unlisted.example.com")
	denial := c.apply(t.Context(), widgets("unlisted.example.com", smallerSize))
	wantDenied(t, denial, "forbidden")
	c.accept(t, denial)
	must(t, c.apply(t.Context(), widgets("unlisted.example.com", smallerSize)).err)
}
