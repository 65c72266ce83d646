package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
)

const maxPodMemory = 450 << 20

// The chart keeps its default failurePolicy, under which a pod that dies or answers late lets the write in.
func TestNoInputKillsThePodOrOutlivesItsDeadline(t *testing.T) {
	c := ownCluster(t, "--set", "replicaCount=1,webhook.timeoutSeconds=30")
	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"large objects after tiny ones", c.testLargeObjects},
		{"list-heavy objects under three reviews", c.testListHeavyObjects},
		{"an object with many invalid items", c.testManyInvalidItems},
		{"a replay that outlasts the time", c.testSlowReplay},
		{"large patterns", c.testLargePatterns},
	} {
		t.Run(test.name, func(t *testing.T) {
			defer c.wantWithinLimits(t)
			test.run(t)
		})
	}
}

func (c *cluster) wantWithinLimits(t *testing.T) {
	t.Helper()
	peak := c.peakMemory(t)
	t.Logf("the pod's peak so far is %d MiB", peak>>20)
	if len(c.Pods()) != 1 || peak > maxPodMemory || c.unanswered(t) > 0 {
		t.Errorf("%d pods run, the peak is %d MiB, and %v writes passed unreviewed", len(c.Pods()), peak>>20, c.unanswered(t))
	}
}

// populatedWith installs widgets.GROUP with one ordinary object, and then count more with the given spec.
func (c *cluster) populatedWith(t *testing.T, group, properties string, count int, spec string) {
	t.Helper()
	crd := widgets(group, sizeAndZone+", "+properties)
	must(t, c.apply(t.Context(), crd).err)
	c.store(t, crd, widget(group, "first"))
	c.createMany(t, group, "many", count, spec)
}

func (c *cluster) createMany(t *testing.T, group, prefix string, count int, spec string) {
	t.Helper()
	var writers errgroup.Group
	writers.SetLimit(2)
	for i := range count {
		writers.Go(func() error {
			object := fmt.Sprintf(`{"apiVersion": "%s/v1", "kind": "Widget", "metadata": {"name": "%s-%d"}, "spec": %s}`, group, prefix, i, spec)
			return c.create(t.Context(), "/apis/"+group+"/v1/namespaces/default/widgets", []byte(object)).err
		})
	}
	must(t, writers.Wait())
}

func jsonList(item string, count int) string {
	return "[" + item + strings.Repeat(","+item, count-1) + "]"
}

func (c *cluster) testLargeObjects(t *testing.T) {
	const group = "large.example.com"
	c.populatedWith(t, group, "text: {type: string}", 19, `{"size": 1}`)
	c.createMany(t, group, "then-large", 300, fmt.Sprintf(`{"text": %q}`, strings.Repeat("x", 700<<10)))
	wantDenied(t, c.apply(t.Context(), widgets(group, sizeAndZone)), "upgrade-data-lost", "spec.text", "then-large-0")
}

func (c *cluster) testListHeavyObjects(t *testing.T) {
	const group = "lists.example.com"
	// With no schema for the items, the API server stores the objects in a fraction of the time.
	c.populatedWith(t, group, "list: {x-kubernetes-preserve-unknown-fields: true}", 29, `{"list": `+jsonList(`{"a":9}`, 125_000)+`}`)
	c.createMany(t, group, "harmed", 1, `{"list": `+jsonList(`{"a":1}`, 125_000)+`}`)
	withMinimum := func(minimum int) string {
		return widgets(group, fmt.Sprintf("%s, list: {type: array, items: {type: object, properties: {a: {type: integer, minimum: %d}}}}", sizeAndZone, minimum))
	}

	answers := make([]answer, 3)
	var reviews sync.WaitGroup
	for i := range answers {
		reviews.Go(func() {
			// On a slow machine the time may run out before the harmed object is replayed.
			for range 5 {
				answers[i] = c.apply(t.Context(), withMinimum(i+2), dryRun)
				if !strings.Contains(answers[i].String(), "[upgrade-unverified]") {
					return
				}
			}
		})
	}
	reviews.Wait()
	for _, a := range answers {
		wantDenied(t, a, "upgrade-object-invalid", "spec.list", "harmed-0")
	}
}

func (c *cluster) testManyInvalidItems(t *testing.T) {
	const group = "invalid.example.com"
	withItems := func(keywords string) string {
		return fmt.Sprintf("list: {type: array, items: {type: integer, %s}}", keywords)
	}
	c.populatedWith(t, group, withItems("minimum: 0"), 1, `{"zone": "a", "list": `+jsonList("1", 100_000)+`}`)
	c.applyAnyway(t, widgets(group, sizeAndZone+", "+withItems("minimum: 5")))
	wantWarned(t, c.apply(t.Context(), widgets(group, sizeAndZone+", "+withItems("minimum: 5, maximum: 9")), dryRun), "upgrade-breaking")
	wantDenied(t, c.apply(t.Context(), widgets(group, sizeOnly+", "+withItems("minimum: 5"))), "spec.zone", "2 of 2")
}

func (c *cluster) testSlowReplay(t *testing.T) {
	const group, list = "slow.example.com", "list: {type: array, maxItems: 300, items: {type: integer}"
	c.populatedWith(t, group, list+"}", 600, `{"list": `+jsonList("1", 300)+`}`)
	var rules []string
	for i := range 10 {
		rules = append(rules, fmt.Sprintf(`{rule: "self.all(a, self.all(b, a + b != -%d))"}`, i+1))
	}
	// The objects meet the rules, and it takes a minute or more to find that out.
	slow := widgets(group, fmt.Sprintf("%s, %s, x-kubernetes-validations: [%s]}", sizeAndZone, list, strings.Join(rules, ", ")))

	inEightSeconds := func(request *rest.Request) *rest.Request { return request.Param("timeout", "8s") }
	wantDenied(t, c.apply(t.Context(), slow, inEightSeconds), "upgrade-unverified", "the time ran out")
	c.wantWorkStopped(t)

	lists := c.metric(t, "crdguard_object_lists_total")
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	go c.apply(ctx, slow, dryRun)
	c.awaitMetric(t, lists+1, "crdguard_object_lists_total")
	hangUp()
	c.wantWorkStopped(t)
}

// wantWorkStopped counts processor time and not the clock's, so that a slow machine passes too.
func (c *cluster) wantWorkStopped(t *testing.T) {
	t.Helper()
	start := c.metric(t, cpuSeconds)
	for before := start; ; {
		time.Sleep(time.Second)
		now := c.metric(t, cpuSeconds)
		if now-start > 3 {
			t.Fatalf("the pod has worked for %.1f s after the review ended", now-start)
		}
		if now-before < 0.05 {
			return
		}
		before = now
	}
}

func (c *cluster) testLargePatterns(t *testing.T) {
	patterns := func(round int) string {
		fields := make([]string, 150)
		for i := range fields {
			fields[i] = fmt.Sprintf(`f%d: {type: string, pattern: '^[\p{L}\p{Z}\p{N}_.:/=+@]{%d,%d}$'}`, i, round+1, 256+i)
		}
		return strings.Join(fields, ", ")
	}
	// Each round has patterns of its own, which must not pile up.
	for round := range 3 {
		wantDenied(t, c.apply(t.Context(), widgets("patterns.example.com", patterns(round)+", "+badDefault)), "default-invalid")
	}
	wantClean(t, c.apply(t.Context(), widgets("patterns.example.com", patterns(0))))

	installed := len(strings.Fields(c.kubectl(t, "get", "crd", "-o", "name")))
	c.awaitMetric(t, float64(installed), "crdguard_audit_crds", `state="audited"`)
}
