package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdguard/crdguard/test/controlplane"
)

const burstSize = 200

// corpus returns the real CRDs, each once.
func corpus(tb testing.TB) []*unstructured.Unstructured {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join(controlplane.Corpus(tb), "crds", "*", "*.y*ml"))
	must(tb, err)
	var crds []*unstructured.Unstructured
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(tb, err)
		for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(string(text))); ; {
			var document unstructured.Unstructured
			err := decoder.Decode(&document.Object)
			if errors.Is(err, io.EOF) {
				break
			}
			must(tb, err)
			if document.GetKind() == "CustomResourceDefinition" {
				crds = append(crds, &document)
			}
		}
	}
	return crds
}

func TestBurstOfGeneratedCRDs(t *testing.T) {
	crds := make([]*unstructured.Unstructured, burstSize)
	for i := range crds {
		crds[i] = parse(widgets(fmt.Sprintf("burst%d.example.com", i), manyFields(20)))
	}
	ownCluster(t).burst(t, crds)
}

func TestBurstOfRealCRDs(t *testing.T) {
	crds := corpus(t)
	ownCluster(t).burst(t, crds[:min(len(crds), burstSize)])
}

// burst creates good CRDs all at once, with bad ones among them and Deployments meanwhile. The cluster is to have the
// default failurePolicy, under which an answer that comes late lets a bad CRD in. It returns the slowest Deployment's time.
func (c *cluster) burst(tb testing.TB, good []*unstructured.Unstructured) (slowest time.Duration) {
	tb.Helper()
	var writes []func()
	for i, crd := range good {
		body := toJSON(tb, crd)
		writes = append(writes, func() {
			if a := c.create(tb.Context(), crdsPath, body); a.err != nil {
				tb.Errorf("%s: %s", crd.GetName(), a)
			}
		})
		if i%10 == 0 {
			bad := widgets(fmt.Sprintf("bad%d.example.com", i), badDefault)
			writes = append(writes, func() {
				if a := c.apply(tb.Context(), bad); !a.denied() {
					tb.Errorf("a bad CRD was not denied: %s", a)
				}
			})
		}
	}
	unanswered, trust := c.unanswered(tb), trusting(c.awaitKeyring(tb, atRest))
	var writers sync.WaitGroup
	for _, write := range writes {
		writers.Go(write)
	}
	defer writers.Wait()
	done := make(chan struct{})
	go func() { writers.Wait(); close(done) }()

	for running := true; running; {
		slowest = max(slowest, c.stampDeployment(tb, trust))
		select {
		case <-done:
			running = false
		case <-time.After(200 * time.Millisecond):
		}
	}

	if after := c.unanswered(tb); after != unanswered {
		tb.Errorf("the API server gave up on the validating webhook %v times", after-unanswered)
	}
	if peak, limit := c.peakMemory(tb), c.Pods()[0].MemoryLimit(); peak > limit {
		tb.Errorf("a pod used %d MiB, over its limit of %d MiB", peak>>20, limit>>20)
	}
	return slowest
}

// unanswered returns the API server's count of the writes that it let through for want of a verdict.
func (c *cluster) unanswered(tb testing.TB) float64 {
	tb.Helper()
	return c.apiServerMetric(tb, "apiserver_admission_webhook_fail_open_count", `name="crds.crdguard.io"`)
}

// stampDeployment fails unless each pod gives a new Deployment its change-cause, and returns the longest that took.
// It goes to the pods directly: a swamped API server would hide their time behind its own.
func (c *cluster) stampDeployment(tb testing.TB, trust *tls.Config) (slowest time.Duration) {
	tb.Helper()
	const deployment = `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "shop"},
		"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "shop:1"}]}}}}`
	body := string(review(tb, admissionv1.Create, []byte(deployment), nil))
	for _, pod := range c.Pods() {
		slowest = max(slowest, timed(func() {
			if response := post(tb, pod, trust, "/mutate-change-cause", body); !strings.Contains(string(response.Patch), "change-cause") {
				tb.Errorf("a Deployment got no change-cause: %+v", response)
			}
		}))
	}
	return slowest
}
