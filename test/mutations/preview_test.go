package mutations_test

import (
	"os"
	"strings"
	"testing"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"

	"github.com/crdguard/crdguard/internal/core/mutation"
	"github.com/crdguard/crdguard/test/controlplane"
)

// testPreviewKnowsDefaults compares Preview, which sees a manifest with no defaults filled in, with a real apply.
func testPreviewKnowsDefaults(s *session) {
	text, err := os.ReadFile("testdata/deployment.yaml")
	if err != nil {
		s.Fatal(err)
	}
	parse := func(text string) (object map[string]any) {
		if err := yaml.Unmarshal([]byte(text), &object); err != nil {
			s.Fatal(err)
		}
		return object
	}
	s.send(string(text), "apply")
	s.kubectl("rollout", "restart", "deployment/shop")
	apply := mutation.Apply{
		Old:    parse(s.kubectl("get", "deployment/shop", "-o=yaml").Stdout),
		Author: mutation.Author{User: "alice", Manager: "kubectl-client-side-apply"},
	}

	for _, manifest := range []string{string(text), strings.NewReplacer("shop:1", "shop:2", "periodSeconds: 20", "periodSeconds: 30").Replace(string(text))} {
		previewed := parse(manifest)
		result, err := mutation.Preview(previewed, apply)
		if err != nil || len(result.Edits) != 1 {
			s.Fatalf("got %+v, %v; want the cause alone", result, err)
		}
		s.equal("the previewed cause", result.Edits[0].Value, s.send(manifest, "apply", "--dry-run=server", "-o=jsonpath={"+causeField+"}").Stdout)
	}
}

func TestBuiltInScopes(t *testing.T) {
	plane := controlplane.New(t, controlplane.Options{})
	lists, err := discovery.NewDiscoveryClientForConfigOrDie(plane.Config).ServerPreferredResources()
	if err != nil {
		t.Fatal(err)
	}
	lists = discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"create"}}, lists)
	if len(lists) == 0 {
		t.Fatal("the API server lists no resources")
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			want := mutation.ScopeCluster
			if resource.Namespaced {
				want = mutation.ScopeNamespaced
			}
			kind := runtimeschema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind).GroupKind()
			if got := mutation.BuiltInScope(kind); got != want {
				t.Errorf("%s has the scope %d, want %d", kind, got, want)
			}
		}
	}
}
