package mutations_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/crdguard/crdguard/test/install"
)

const causeField = `.metadata.annotations.kubernetes\.io/change-cause`

// calls returns the API server's own counts of its calls to the two mutations.
func (s *session) calls() string {
	metrics := s.kubectl("get", "--raw=/metrics").Stdout
	if strings.Contains(metrics, "apiserver_admission_match_condition_evaluation_errors_total{") {
		s.Error("the API server could not evaluate a match condition")
	}
	counter := regexp.MustCompile(`(?m)^apiserver_admission_webhook_request_total\{.*name="(change-cause|namespace)\..*$`)
	return strings.Join(counter.FindAllString(metrics, -1), "\n")
}

func testSparedCalls(s *session) {
	w := &workload{session: s, kind: "Deployment"}
	start := s.calls()
	s.send(w.manifest(), "apply", "--server-side")
	w.settled()
	before := s.calls()
	if before == start {
		s.Fatalf("a create was not counted:\n%s", before)
	}

	s.send(w.manifest(), "apply", "--server-side")
	s.kubectl("scale", w.name(), "--replicas=2")
	s.kubectl("patch", w.name(), `--patch={"spec": {"replicas": 3}}`)
	s.kubectl("label", w.name(), "team=shop")
	s.kubectl("create", "clusterrolebinding", s.namespace, "--clusterrole=view", "--serviceaccount=a:b", "--user=c")
	for _, namespace := range []string{"kube-system", install.Name} {
		s.kubectl("create", "deployment", "shop", "--image=shop:1", "--dry-run=server", "--namespace", namespace)
	}
	s.equal("the count of calls", s.calls(), before)
}

func testSwitches(s *session) {
	manifest := (&workload{session: s, kind: "Deployment"}).manifest()
	causeBecomes := func(want string) {
		s.eventually(func() error {
			if got, err := s.dryRun(manifest, causeField); err != nil || got != want {
				return errors.Join(fmt.Errorf("the cause is %q, want %q", got, want), err)
			}
			return nil
		})
	}
	fills := func() bool {
		_, err := s.dryRun(fmt.Sprintf(binding, "ClusterRoleBinding", toShop), ".subjects")
		return err == nil
	}

	s.upgradeRelease("mutations.changeCause.enabled=false")
	causeBecomes("")
	if !fills() {
		s.Error("switching off change-cause stopped the namespace mutation")
	}
	s.upgradeRelease("mutations.changeCause.userNames=false", "mutations.namespace.enabled=false")
	causeBecomes("[auto] via kubectl-create: create app=shop:1")
	if fills() {
		s.Error("the namespace mutation is still on")
	}
}
