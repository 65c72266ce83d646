package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/conversion"
)

// plainCRD returns the CRD of a kind in example.com whose versions take any spec. The first is the storage version.
func plainCRD(kind, metadata string, versions ...string) string {
	var entries []string
	for i, version := range versions {
		entries = append(entries, fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: "+
			"{type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}", version, i == 0))
	}
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.example.com, %[3]s}
spec: {group: example.com, scope: Namespaced, names: {kind: %[2]s, plural: %[1]ss}, versions: [%[4]s]}
`, strings.ToLower(kind), kind, metadata, strings.Join(entries, ", "))
}

func from(name string) func(report.Finding) bool {
	return func(f report.Finding) bool { return f.Check == name }
}

func kubectl(t *testing.T, plane *controlplane.Plane, args ...string) string {
	t.Helper()
	output, err := plane.Kubectl(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	return output.Stdout
}

// succeeds reports whether kubectl does, with the text for its standard input.
func succeeds(t *testing.T, plane *controlplane.Plane, input string, args ...string) bool {
	t.Helper()
	_, err := plane.KubectlInput(t.Context(), input, args...)
	return err == nil
}

// runKubectlIn runs the last kubectl command of a finding's help.
func runKubectlIn(t *testing.T, plane *controlplane.Plane, help string) string {
	t.Helper()
	command := help[strings.LastIndex(help, "kubectl "):]
	return kubectl(t, plane, strings.Fields(strings.ReplaceAll(command, "'", ""))[1:]...)
}

// dropV1 removes a version as a careless admin does, with no migration.
func dropV1(t *testing.T, plane *controlplane.Plane, kind string) {
	t.Helper()
	kubectl(t, plane, "patch", "crd", strings.ToLower(kind)+"s.example.com", "--subresource=status", "--type=merge", "-p", `{"status":{"storedVersions":["v2"]}}`)
	apply(t, plane, plainCRD(kind, "", "v2"))
}

func TestStuckCluster(t *testing.T) {
	plane := controlplane.New(t, controlplane.Options{})
	webhook := conversion.New(t, plane, "default", "convert")
	for name, test := range map[string]func(*testing.T, *controlplane.Plane){
		"a conversion webhook that is down":       func(t *testing.T, plane *controlplane.Plane) { testConversionDown(t, plane, webhook) },
		"a conversion webhook that loses a field": func(t *testing.T, plane *controlplane.Plane) { testLossyConversion(t, plane, webhook) },
		"a stored version that is gone":           testVersionGone,
		"stale managedFields":                     testStaleManagedFields,
		"a token left behind":                     testTokenLeft,
		"deletions that wait":                     testDeletionsThatWait,
		"a list that fails":                       func(t *testing.T, plane *controlplane.Plane) { testFailingList(t, plane, webhook) },
		"a fleet":                                 testFleet,
	} {
		t.Run(name, func(t *testing.T) { test(t, plane) })
	}
}

func testConversionDown(t *testing.T, plane *controlplane.Plane, webhook *conversion.Webhook) {
	const name = "widgets.example.com"
	apply(t, plane, string(must(json.Marshal(webhook.Widgets("v1", "v1", "v2")))))
	store(t, plane, "Widget", 2, func(int) string { return "{size: 1}" })
	if got := reportOf(t, plane.Client, 0, "", "audit", name); len(got.Findings) > 0 || got.Summary.ObjectsTried != 2 {
		t.Errorf("with the webhook up: %+v", got)
	}

	// The storage version can still be read, and the version that kubectl prefers cannot.
	webhook.Set(conversion.Down)
	defer webhook.Set(conversion.Faithful)
	apply(t, plane, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: later}, spec: {size: 1}}`)
	eventually(t, "reads through v2 fail", func() bool { return !succeeds(t, plane, "", "get", "widgets.v2.example.com") })
	f := only(t, reportOf(t, plane.Client, 1, "", "audit", name), about(name))
	if f.Check != "stored-objects-unreadable" || f.Version != "v2" || !strings.Contains(f.Help, "crdguard apply") {
		t.Errorf("got %+v", f)
	}
}

// renamed returns a manifest about Widgets as one about Gadgets.
func renamed(manifest map[string]any) string {
	return strings.NewReplacer("Widget", "Gadget", "widget", "gadget").Replace(string(must(json.Marshal(manifest))))
}

func testLossyConversion(t *testing.T, plane *controlplane.Plane, webhook *conversion.Webhook) {
	apply(t, plane, renamed(webhook.Widgets("v1", "v1")))
	store(t, plane, "Gadget", 2, func(int) string { return "{size: 1, note: kept}" })
	moved, proxied := renamed(webhook.Widgets("v2", "v1", "v2")), conversion.Serve(t, webhook.Proxy(t, plane.Client))
	reportOf(t, proxied, 0, moved, "diff", "--cluster", "-")

	webhook.Set(conversion.Lossy)
	defer webhook.Set(conversion.Faithful)
	isError := func(f report.Finding) bool { return f.Severity == check.Error }
	if f := only(t, reportOf(t, proxied, 1, moved, "diff", "--cluster", "-"), isError); f.Field != "spec.note" || f.Affected.Count != 2 {
		t.Errorf("got %+v", f)
	}
	// The real proxy has no route to the webhook.
	if got := reportOf(t, plane.Client, 0, moved, "diff", "--cluster", "-"); got.Summary.Warnings == 0 {
		t.Errorf("a webhook that could not be tried gave %+v", got)
	}
}

func testVersionGone(t *testing.T, plane *controlplane.Plane) {
	const name = "relics.example.com"
	apply(t, plane, plainCRD("Relic", "", "v1"))
	store(t, plane, "Relic", 1, func(int) string { return "{}" })
	apply(t, plane, plainCRD("Relic", "", "v2", "v1"))
	f := only(t, reportOf(t, plane.Client, 0, "", "audit", "--skip-objects", name), about(name))
	if f.Check != "stored-migration-unfinished" || !strings.HasSuffix(f.Help, "crdguard migrate "+name) {
		t.Errorf("after the storage version moved: %+v", f)
	}

	dropV1(t, plane, "Relic")
	eventually(t, "reads fail", func() bool { return !succeeds(t, plane, "", "get", "relics.v2.example.com") })
	got := reportOf(t, plane.Client, 1, "", "audit", name)
	if f := only(t, got, about(name)); f.Check != "stored-objects-unreadable" || !strings.Contains(f.Help, "put the version back") || !got.ByCRD[0].Unread {
		t.Errorf("after the version was dropped: %+v", got)
	}
}

func testStaleManagedFields(t *testing.T, plane *controlplane.Plane) {
	const name = "ledgers.example.com"
	object := func(version string) string {
		return "{apiVersion: example.com/" + version + ", kind: Ledger, metadata: {name: a}, spec: {size: 1}}"
	}
	apply(t, plane, plainCRD("Ledger", "", "v2", "v1"))
	eventually(t, "Ledger is served", func() bool { return succeeds(t, plane, object("v1"), "apply", "--server-side", "-f", "-") })
	reportOf(t, plane.Client, 0, "", "audit", name)

	dropV1(t, plane, "Ledger")
	eventually(t, "server-side apply fails", func() bool {
		_, err := plane.KubectlInput(t.Context(), object("v2"), "apply", "--server-side", "--field-manager=other", "--dry-run=server", "-f", "-")
		return err != nil && strings.Contains(err.Error(), "invalid group/version")
	})
	f := only(t, reportOf(t, plane.Client, 1, "", "audit", name), about(name))
	if f.Check != "stored-managed-fields-stale" || !slices.Equal(f.Affected.Examples, []string{"default/a"}) || f.Help != "crdguard migrate "+name {
		t.Errorf("got %+v", f)
	}
}

func testTokenLeft(t *testing.T, plane *controlplane.Plane) {
	const name = "tickets.example.com"
	apply(t, plane, plainCRD("Ticket", "annotations: {crdguard.io/accept: p0123456789abcdef}", "v1"))
	f := only(t, reportOf(t, plane.Client, 0, "", "audit", "--skip-objects", name), from("crd-token-left"))
	runKubectlIn(t, plane, f.Help)
	if got := reportOf(t, plane.Client, 0, "", "audit", "--skip-objects", name); len(got.Findings) > 0 || f.Severity != check.Warning {
		t.Errorf("%+v, and after its cure %+v", f, got.Findings)
	}
}

func testDeletionsThatWait(t *testing.T, plane *controlplane.Plane) {
	const name = "orphans.example.com"
	audit := func() *report.Report { return reportOf(t, plane.Client, 0, "", "audit", "--skip-objects", name) }
	expectNone := func(when string) {
		if got := audit().Findings; len(got) > 0 {
			t.Errorf("%s: %+v", when, got)
		}
	}

	// This control plane has no garbage collector, so the CRD stays as it does when that is denied.
	uid := kubectl(t, plane, "create", "clusterrole", "owner", "--verb=get", "--resource=pods", "-o", "jsonpath={.metadata.uid}")
	apply(t, plane, plainCRD("Orphan", "ownerReferences: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: owner, uid: "+uid+"}]", "v1"))
	expectNone("with its owner")
	kubectl(t, plane, "delete", "clusterrole", "owner")
	f := only(t, audit(), from("crd-deletion-waiting"))
	if !strings.Contains(f.Message, "the ClusterRole owner, is deleted") {
		t.Errorf("without its owner: %+v", f)
	}
	runKubectlIn(t, plane, f.Help)
	expectNone("after the cure")

	apply(t, plane, fmt.Sprintf(`{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: denied, namespace: default},
  eventTime: "2026-01-01T00:00:00.000000Z", type: Warning, action: Delete, reason: %s, reportingController: crdguard.io/admission, reportingInstance: a,
  regarding: {kind: CustomResourceDefinition, name: %s, uid: %s}}`, cluster.DeletionDeniedReason, name, kubectl(t, plane, "get", "crd", name, "-o", "jsonpath={.metadata.uid}")))
	if f := only(t, audit(), from("crd-deletion-waiting")); !strings.Contains(f.Message, "an Event") {
		t.Errorf("after a denial: %+v", f)
	}

	store(t, plane, "Orphan", 1, func(int) string { return "{}" })
	kubectl(t, plane, "patch", name, "object-000", "--type=merge", "-p", `{"metadata":{"finalizers":["example.com/hold"]}}`)
	kubectl(t, plane, "delete", "crd", name, "--wait=false")
	if f := only(t, audit(), from("crd-deletion-waiting")); !strings.Contains(runKubectlIn(t, plane, f.Help), "example.com/hold") {
		t.Errorf("with a finalizer: %+v", f)
	}
}

func testFailingList(t *testing.T, plane *controlplane.Plane, webhook *conversion.Webhook) {
	const name, count = "pages.example.com", 25
	apply(t, plane, plainCRD("Page", "", "v1"))
	store(t, plane, "Page", count, func(int) string { return "{}" })

	var failures atomic.Int64
	apiServer := webhook.Proxy(t, plane.Client)
	flaky := conversion.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("continue") != "" && failures.Add(-1) >= 0 {
			http.Error(w, "etcdserver: leader changed", http.StatusInternalServerError)
			return
		}
		apiServer.ServeHTTP(w, r)
	}))

	failures.Store(2)
	if got := reportOf(t, flaky, 0, "", "audit", name); got.Summary.ObjectsTried != count || len(got.Findings) > 0 {
		t.Errorf("a passing fault gave %+v", got)
	}
	failures.Store(100)
	got := crdguard(t, flaky, "", "audit", name, "--fail-on", "never")
	if got.status != 2 || !strings.Contains(got.Stdout, "5+") || !strings.Contains(got.Stderr, "leader changed") {
		t.Errorf("a lasting fault gave %+v", got)
	}
}

func testFleet(t *testing.T, plane *controlplane.Plane) {
	const name = "ships.example.com"
	apply(t, plane, plainCRD("Ship", "", "v1"))
	store(t, plane, "Ship", 2, func(int) string { return "{size: 5}" })

	config := must(clientcmd.LoadFromFile(plane.Kubeconfig))
	current := config.Contexts[config.CurrentContext]
	config.Clusters["closed"] = &clientcmdapi.Cluster{Server: "https://" + must(controlplane.FreeAddress()).String()}
	config.Contexts["down"] = &clientcmdapi.Context{Cluster: "closed", AuthInfo: current.AuthInfo}
	config.Contexts["eu"], config.Contexts["us"] = current, current
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*config, kubeconfig); err != nil {
		t.Fatal(err)
	}
	reachable := []string{"--kubeconfig", kubeconfig, "--context", "us", "--context", "eu"}

	narrowed := strings.Replace(plainCRD("Ship", "", "v1"), "type: integer", "type: integer, maximum: 1", 1)
	got := reportOf(t, plane.Client, 1, narrowed, slices.Concat([]string{"diff", "--cluster", "-"}, reachable)...)
	if len(got.Findings) != 2 || got.Findings[0].Context != "eu" || got.Findings[1].Context != "us" || got.Summary.ObjectsTried != 4 {
		t.Errorf("the diff gave %+v", got)
	}
	if len(got.Clusters) != 2 || got.Clusters[0].Server == "" || !strings.HasPrefix(got.Clusters[0].Version, "v"+got.Clusters[0].Release) || got.Time.IsZero() {
		t.Errorf("the report is about %+v at %s", got.Clusters, got.Time)
	}

	audit := crdguard(t, plane.Client, "", slices.Concat([]string{"audit", name, "--context", "down"}, reachable)...)
	for _, want := range []string{"Cluster down at https://127.", "not reached", "Incomplete: down: ", "\neu       " + name + "  2", "\nus       " + name + "  2"} {
		if audit.status != 2 || !strings.Contains(audit.Stdout, want) {
			t.Errorf("want status 2 and %q, got %+v", want, audit)
		}
	}
	if refused := crdguard(t, plane.Client, narrowed, slices.Concat([]string{"check", "--cluster", "-"}, reachable)...); refused.status != 2 {
		t.Errorf("check took two contexts: %+v", refused)
	}
}
