package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdguard/crdguard/internal/webhook/admission"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

const cpuSeconds = "process_cpu_seconds_total"

func (c *cluster) reportMemory(b *testing.B) {
	b.Helper()
	b.ReportMetric(float64(c.peakMemory(b)>>20), "peak-MiB")
}

// BenchmarkAnswer times the two handlers, one after the other and without an API server, on a create of each real CRD.
func BenchmarkAnswer(b *testing.B) {
	log.SetLogger(logr.Discard())
	var reviews [][]byte
	for _, definition := range corpus(b) {
		reviews = append(reviews, review(b, admissionv1.Create, toJSON(b, definition), nil))
	}
	var total, slowest time.Duration
	for b.Loop() {
		e := engine.New(engine.Options{MinSeverity: check.Warning})
		guard := admission.NewGuard(admission.Options{
			Engine: func() *engine.Engine { return e },
			Neighbours: func(context.Context, *apiextensionsv1.CustomResourceDefinition) []*apiextensionsv1.CustomResourceDefinition {
				return nil
			},
			Stopping: func() bool { return false },
		})
		for _, body := range reviews {
			took := timed(func() {
				for _, handler := range []http.Handler{guard.Explainer(), guard.UntrustedEnforcer()} {
					request, response := httptest.NewRequestWithContext(b.Context(), http.MethodPost, "/", bytes.NewReader(body)), httptest.NewRecorder()
					request.Header.Set("Content-Type", "application/json")
					if handler.ServeHTTP(response, request); !strings.Contains(response.Body.String(), `"allowed":true`) {
						b.Fatal(response.Body)
					}
				}
			})
			total, slowest = total+took, max(slowest, took)
		}
	}
	b.ReportMetric(milliseconds(total)/float64(b.N*len(reviews)), "mean-ms")
	b.ReportMetric(milliseconds(slowest), "slowest-ms")
}

// BenchmarkDryRunCreate sends each real CRD to an API server without crdguard and to one with it, in turn.
// Without affinity, the two webhooks' calls for one CRD may reach different replicas, which share no work.
func BenchmarkDryRunCreate(b *testing.B) {
	crds := corpus(b)
	for _, affinity := range []string{"ClientIP", "None"} {
		b.Run("affinity="+affinity, func(b *testing.B) {
			bare, guarded := bareCluster(b), ownCluster(b, "--set", "webhook.failurePolicy=Fail,webhook.sessionAffinity="+affinity)
			took := map[*cluster]time.Duration{}
			bareCPU, guardedCPU, webhookCPU := bare.apiServerMetric(b, cpuSeconds), guarded.apiServerMetric(b, cpuSeconds), guarded.metric(b, cpuSeconds)
			for round := 0; b.Loop(); round++ {
				for _, definition := range crds {
					// A label of its own keeps a later round out of the webhook's cache.
					definition.SetLabels(map[string]string{"round": strconv.Itoa(round)})
					body := toJSON(b, definition)
					for _, c := range []*cluster{bare, guarded} {
						took[c] += timed(func() { must(b, c.create(b.Context(), crdsPath, body, dryRun).err) })
					}
				}
			}
			b.ReportMetric(took[bare].Seconds()/float64(b.N), "bare-s")
			b.ReportMetric(took[guarded].Seconds()/float64(b.N), "guarded-s")
			b.ReportMetric(took[guarded].Seconds()/took[bare].Seconds(), "x-bare")
			// What the API server spends on making the calls is a floor that no webhook can get under.
			b.ReportMetric((guarded.apiServerMetric(b, cpuSeconds)-guardedCPU)/(bare.apiServerMetric(b, cpuSeconds)-bareCPU), "x-apiserver-cpu")
			b.ReportMetric((guarded.metric(b, cpuSeconds)-webhookCPU)/float64(b.N), "webhook-cpu-s")
			guarded.reportMemory(b)
		})
	}
}

// BenchmarkReplay sets an update of a two-version kind, for which every stored object is read and replayed, against a bare
// paged list of those objects with client-go.
func BenchmarkReplay(b *testing.B) {
	const (
		group = "replay.example.com"
		// rounds steadies the ratio in a single iteration, which is all that the slow setup leaves time for.
		rounds = 3
	)
	c := ownCluster(b, "--set", "webhook.failurePolicy=Fail,webhook.timeoutSeconds=30")
	fields := func(maxPort int, tier string) string {
		return fmt.Sprintf(`%s, tier: %s, ports: {type: array, maxItems: 16, items: {type: object, required: [port],
  x-kubernetes-validations: [{rule: "self.port != 22"}],
  properties: {port: {type: integer, maximum: %d}, name: {type: string, pattern: "^[a-z0-9-]+$"}, protocol: {type: string, default: TCP}}}}`,
			sizeAndZone, tier, maxPort)
	}
	withVersions := func(v1, v2 string) string {
		return widgets(group, v1) + fmt.Sprintf(
			"  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}\n", v2)
	}
	plain, bounded := fields(65535, "{type: string}"), fields(32767, "{type: string}")
	installed := withVersions(plain, plain)
	updates := []struct{ name, crd, field string }{
		{"bound", withVersions(bounded, bounded), "spec.ports.*.port"},
		// The versions then differ, so each object takes every way between them.
		{"default", withVersions(plain, fields(65535, "{type: string, default: basic}")), "spec.tier"},
	}
	wantClean(b, c.apply(b.Context(), installed))
	c.store(b, installed, widget(group, "first"))
	objects := dynamic.NewForConfigOrDie(c.plane.Config).Resource(runtimeschema.GroupVersionResource{Group: group, Version: "v1", Resource: "widgets"})

	stored := 1
	for _, count := range []int{2000, 20000} {
		for _, update := range updates {
			b.Run(fmt.Sprintf("objects=%d/change=%s", count, update.name), func(b *testing.B) {
				fill(b, objects, group, stored, count)
				stored = max(stored, count)
				var listing, replaying time.Duration
				for b.Loop() {
					for range rounds {
						listing += timed(func() { listAll(b, objects) })
						replaying += timed(func() { wantWarned(b, c.apply(b.Context(), update.crd, dryRun), update.field) })
					}
				}
				b.ReportMetric(milliseconds(listing)/float64(b.N*rounds), "list-ms")
				b.ReportMetric(milliseconds(replaying)/float64(b.N*rounds), "replay-ms")
				b.ReportMetric(replaying.Seconds()/listing.Seconds(), "x-list")
				c.reportMemory(b)
			})
		}
	}
}

func fill(b *testing.B, objects dynamic.NamespaceableResourceInterface, group string, from, to int) {
	b.Helper()
	var writers errgroup.Group
	writers.SetLimit(16)
	for i := from; i < to; i++ {
		writers.Go(func() error {
			object := parse(widget(group, fmt.Sprintf("widget-%d", i)))
			var ports []any
			for port := range 1 + i%6 {
				ports = append(ports, map[string]any{"port": int64(1024 + i + port), "name": fmt.Sprintf("port-%d", port)})
			}
			if err := unstructured.SetNestedSlice(object.Object, ports, "spec", "ports"); err != nil {
				return err
			}
			_, err := objects.Namespace(metav1.NamespaceDefault).Create(b.Context(), object, metav1.CreateOptions{})
			return err
		})
	}
	must(b, writers.Wait())
}

func listAll(b *testing.B, objects dynamic.ResourceInterface) {
	b.Helper()
	for options := (metav1.ListOptions{Limit: 500}); ; {
		page, err := objects.List(b.Context(), options)
		must(b, err)
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return
		}
	}
}

// BenchmarkBurst creates 200 real CRDs at once on a new cluster, as the install of a large provider does.
func BenchmarkBurst(b *testing.B) {
	crds := corpus(b)
	for b.Loop() {
		b.StopTimer()
		c := ownCluster(b)
		b.StartTimer()
		slowest := c.burst(b, crds[:min(len(crds), burstSize)])
		b.StopTimer()
		b.ReportMetric(milliseconds(slowest), "slowest-change-cause-ms")
		b.ReportMetric(c.metric(b, "crdguard_evaluations_total", `decision="busy"`), "retries")
		c.reportMemory(b)
		c.Stop()
		c.plane.Stop()
		b.StartTimer()
	}
}
