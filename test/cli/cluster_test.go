package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/controlplane"
)

const (
	archives = "archives.example.com"
	// storedArchives is enough for several pages. Every tenth is too large for the CRD as it ends up.
	storedArchives = 60
	hiddenValue    = 987654

	readers = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: crd-reader}
rules:
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list]}
- {apiGroups: [example.com], resources: [dispatchers], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: crd-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: crd-reader}
subjects: [{kind: User, name: reader}]
`
)

func bounded(archiveCRD string) string {
	return strings.Replace(archiveCRD, "type: integer", "type: integer\n                maximum: 100", 1)
}

func TestCluster(t *testing.T) {
	plane := controlplane.New(t, controlplane.Options{})
	apply(t, plane, readers, readCase("upgrade-field-removed/old.yaml"), readCase("default-in-map-value-invalid/crd.yaml"),
		readCase("cel-library-too-new/crd.yaml"), readCase("schema-short-name-conflict/neighbour.yaml"))
	store(t, plane, "Packet", 1, func(int) string { return "{}" })
	store(t, plane, "Archive", storedArchives, func(i int) string {
		if i%10 == 0 {
			return fmt.Sprintf("{size: %d}", hiddenValue+i)
		}
		return "{size: 1, zone: east}"
	})
	apply(t, plane, bounded(readCase("upgrade-field-removed/old.yaml")), readCase("schema-short-name-conflict/crd.yaml"))
	eventually(t, "every CRD has its conditions", func() bool {
		out := must(plane.Kubectl(t.Context(), "get", "crd", "-o", "jsonpath={.items[*].status.conditions[?(@.type=='Established')].status}"))
		return strings.Count(out.Stdout, "True") == 4 && strings.Count(out.Stdout, "False") == 1
	})

	for name, test := range map[string]func(*testing.T, *controlplane.Plane){
		"audit":                    testAudit,
		"audit with few rights":    testAuditWithFewRights,
		"clusters that cannot run": testCouldNotRun,
		"check":                    testCheck,
		"preview":                  testPreview,
		"diff":                     testDiff,
		"client":                   testClient,
	} {
		t.Run(name, func(t *testing.T) { test(t, plane) })
	}
}

func testAudit(t *testing.T, plane *controlplane.Plane) {
	all := reportOf(t, plane.Client, 1, "", "audit")
	if all.Summary.CRDs != 5 || len(all.ByCRD) != 5 || all.Summary.Objects != storedArchives+1 {
		t.Errorf("audited %+v: %+v", all.Summary, all.ByCRD)
	}
	if f := only(t, all, about("dispatchers.example.com")); f.Severity != check.Error || f.Field != "spec.queues.*.workers" {
		t.Errorf("the bad default gave %+v", f)
	}
	invalid := only(t, all, about(archives))
	examples := []string{"default/object-000", "default/object-010", "default/object-020", "default/object-030", "default/object-040"}
	if diff := cmp.Diff(&check.Affected{Count: 6, Checked: storedArchives, Examples: examples}, invalid.Affected); diff != "" || invalid.Field != "spec.size" {
		t.Errorf("the invalid objects gave a finding at %s: %s", invalid.Field, diff)
	}
	conflict := only(t, all, func(f report.Finding) bool { return strings.Contains(f.Message, "pk") })
	if conflict.CRD == "packets.example.com" {
		t.Errorf("the CRD that holds the name was blamed: %+v", conflict)
	}
	named := reportOf(t, plane.Client, 1, "", "audit", "--skip-objects", conflict.CRD)
	if only(t, named, about(conflict.CRD)).Message != conflict.Message || named.Summary.CRDs != 1 {
		t.Errorf("auditing %s alone gave %+v", conflict.CRD, named)
	}

	text := crdguard(t, plane.Client, "", "audit", "--min-severity", "note")
	if strings.Contains(text.Stdout, fmt.Sprint(hiddenValue)) || text.Stderr != "" || !strings.Contains(text.Stdout, "OBJECTS") {
		t.Errorf("the text shows a stored value, shows progress off a terminal, or has no summary:\n%s%s", text.Stdout, text.Stderr)
	}
	if elsewhere := reportOf(t, plane.Client, 0, "", "audit", "-n", "kube-public", archives); elsewhere.Summary.Objects != 0 {
		t.Errorf("another namespace has %d objects", elsewhere.Summary.Objects)
	}

	const releases = "releases.example.com"
	reportOf(t, plane.Client, 0, "", "audit", releases)
	older := reportOf(t, plane.Client, 1, "", "audit", releases, "--kubernetes-version", "1.33")
	if f := only(t, older, about(releases)); !strings.Contains(f.Note, "would be refused") {
		t.Errorf("a CRD that could not be restored gave %+v", f)
	}
}

func testAuditWithFewRights(t *testing.T, plane *controlplane.Plane) {
	got := reportOf(t, must(plane.User("reader")), 1, "", "audit", "--min-severity", "note")
	if f := only(t, got, about(archives)); f.Check != engine.ObjectsUnread.Name || !strings.Contains(f.Message, "may not list") {
		t.Errorf("the forbidden kind gave %+v", f)
	}
	for _, row := range got.ByCRD {
		if row.Unread != (row.Name != "dispatchers.example.com") {
			t.Errorf("%+v", row)
		}
	}
}

func testCouldNotRun(t *testing.T, plane *controlplane.Plane) {
	closed := filepath.Join(t.TempDir(), "kubeconfig")
	config := strings.ReplaceAll(string(must(os.ReadFile(plane.Kubeconfig))), strings.TrimSuffix(plane.Config.Host, "/"), "https://"+must(controlplane.FreeAddress()).String())
	if err := os.WriteFile(closed, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	nobody, crd := must(plane.User("nobody")), caseFile("upgrade-field-removed/crd.yaml")
	for _, test := range []struct {
		as    *controlplane.Client
		cause string
		args  []string
	}{
		{nobody, `User "nobody" cannot list`, []string{"audit"}},
		{plane.Client, `User "other" cannot list`, []string{"audit", "--as", "other"}},
		{nobody, `User "nobody" cannot list`, []string{"check", "--cluster", crd}},
		{nobody, `User "nobody" cannot list`, []string{"diff", "--cluster", crd}},
		{plane.Client, "connection refused", []string{"audit", "--kubeconfig", closed}},
		{plane.Client, "connection refused", []string{"audit", "--kubeconfig", closed, "--kubernetes-version", "1.34"}},
		{plane.Client, `"absent.example.com" not found`, []string{"audit", "absent.example.com"}},
		{plane.Client, `context "absent" does not exist`, []string{"audit", "--context", "absent"}},
	} {
		if got := crdguard(t, test.as, "", test.args...); got.status != 2 || got.Stdout != "" || !strings.Contains(got.Stderr, test.cause) {
			t.Errorf("%s: got %+v, want status 2 and %q", test.args, got, test.cause)
		}
	}
}

func testCheck(t *testing.T, plane *controlplane.Plane) {
	object := readCase("upgrade-field-removed/object.yaml")
	if got := reportOf(t, plane.Client, 0, object, "check", "--cluster", "-"); got.Summary != (report.Summary{Objects: 1}) {
		t.Errorf("got %+v", got.Summary)
	}
	large := strings.Replace(object, "size: 1", "size: 101", 1)
	if f := only(t, reportOf(t, plane.Client, 1, large, "check", "--cluster", "-"), about(archives)); f.Field != "spec.size" || f.Line != 7 {
		t.Errorf("got %+v", f)
	}
	// A CRD in the input replaces the cluster's.
	reportOf(t, plane.Client, 0, large+"---\n"+readCase("upgrade-field-removed/old.yaml"), "check", "--cluster", "-")
	reportOf(t, plane.Client, 1, strings.Replace(object, "/v1", "/v9", 1), "check", "--cluster", "-")

	taken := strings.Replace(readCase("upgrade-field-removed/old.yaml"), "singular: archive", "singular: archive\n    shortNames: [pk]", 1)
	for _, command := range []string{"check", "diff"} {
		only(t, reportOf(t, plane.Client, 1, taken, command, "--cluster", "-"), func(f report.Finding) bool { return strings.Contains(f.Message, "pk") })
	}

	// What kubectl exports gives the findings of the installed CRDs, and none for status or managedFields.
	for _, format := range []string{"yaml", "json"} {
		export := must(plane.Kubectl(t.Context(), "get", "crd/"+archives, "crd/packets.example.com", "packets/object-000", "--show-managed-fields", "-o", format))
		if got := reportOf(t, plane.Client, 0, export.Stdout, "check", "--min-severity", "note", "-"); got.Summary != (report.Summary{CRDs: 2, Objects: 1}) {
			t.Errorf("the export as %s gave %+v", format, got)
		}
	}
}

func testPreview(t *testing.T, plane *controlplane.Plane) {
	const objects = "{apiVersion: example.com/v1, kind: Archive, metadata: {name: a}, spec: {}}\n---\n{apiVersion: example.org/v1, kind: Absent, metadata: {name: b}}"
	got := crdguard(t, plane.Client, objects, "preview", "--cluster", "--diff", "-n", "shop", "-")
	if got.status != 0 || !strings.HasPrefix(got.Stdout, "Archive shop/a\n") || strings.Contains(got.Stdout, "Absent") || !strings.Contains(got.Stderr, "Absent.example.org") {
		t.Errorf("got %+v", got)
	}
}

func testDiff(t *testing.T, plane *controlplane.Plane) {
	same := bounded(readCase("upgrade-field-removed/old.yaml")) + "---\n" + readCase("upgrade-field-removed/object.yaml")
	if got := reportOf(t, plane.Client, 0, same, "diff", "--cluster", "-"); got.Summary != (report.Summary{CRDs: 1, Skipped: 1}) {
		t.Errorf("no change gave %+v", got)
	}
	// -n must not hide the objects of other namespaces from an update that harms them.
	narrowed := bounded(readCase("upgrade-field-removed/crd.yaml"))
	f := only(t, reportOf(t, plane.Client, 1, narrowed, "diff", "--cluster", "-n", "kube-public", "-"), about(archives))
	if f.Field != "spec.zone" || f.Affected == nil || f.Affected.Count != storedArchives-6 || f.Affected.Checked != storedArchives {
		t.Errorf("removing a field gave %+v, %+v", f, f.Affected)
	}
	if f := only(t, reportOf(t, must(plane.User("reader")), 1, narrowed, "diff", "--cluster", "-"), about(archives)); f.Severity != check.Error {
		t.Errorf("with objects that cannot be read, removing a field gave %+v", f)
	}
	// An error that is confined to an optional field only warns whoever installs the CRD.
	confined := readCase("schema-minimum-above-maximum/crd.yaml")
	if f := only(t, reportOf(t, plane.Client, 0, confined, "diff", "--cluster", "-"), about("throttles.example.com")); f.Severity != check.Warning {
		t.Errorf("a confined error gave %+v", f)
	}
}

func testClient(t *testing.T, plane *controlplane.Plane) {
	client, ctx := must(cluster.New(plane.Config)), t.Context()
	installed, _, err := crd.Decode(must(client.CRD(ctx, archives)), must(client.Release(ctx)))
	if err != nil {
		t.Fatal(err)
	}
	var pages [][2]int64
	for page, err := range client.Pages(ctx, installed, "v1", 25) {
		pages = append(pages, [2]int64{int64(len(must(page, err).Items)), page.Remaining})
	}
	if want := [][2]int64{{5, 55}, {25, 30}, {25, 5}, {5, 0}}; !slices.Equal(pages, want) {
		t.Errorf("pages and what remained: %v, want %v", pages, want)
	}

	eventually(t, "the API server has its Service", func() bool { return must(client.ServiceExists(ctx, "default", "kubernetes")) })
	if must(client.ServiceExists(ctx, "default", "absent")) {
		t.Error("a Service that does not exist was found")
	}
	if _, err := must(cluster.New(rest.AnonymousClientConfig(plane.Config))).ServiceExists(ctx, "default", "absent"); err == nil {
		t.Error("a refused request passed for an answer")
	}

	for kind, want := range map[runtimeschema.GroupVersionKind]string{
		{Version: "v1", Kind: "Pod"}:                            "pods",
		{Group: "apps", Version: "v1", Kind: "Deployment"}:      "deployments",
		{Group: "apps", Version: "v1", Kind: "Scale"}:           "",
		{Group: "absent.example.com", Version: "v1", Kind: "A"}: "",
		{Group: "..", Version: "healthz", Kind: "A"}:            "",
	} {
		if got := must(client.Resource(ctx, kind)); got == nil && want != "" || got != nil && got.Name != want {
			t.Errorf("%s is %+v, want %q", kind, got, want)
		}
	}
}
