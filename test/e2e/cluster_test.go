package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/install"
)

const (
	crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	// hangTimeout only ends a hang.
	hangTimeout = 2 * time.Minute
)

// strict makes a webhook that does not answer show as an error, and gives both replicas reviews.
var strict = []string{"--set", "webhook.failurePolicy=Fail,webhook.sessionAffinity=None"}

// cluster is a control plane as its administrator sees it. The Release is nil until the chart is installed.
type cluster struct {
	*install.Release
	plane *controlplane.Plane
	rest  *rest.RESTClient
}

func connect(plane *controlplane.Plane) (*cluster, error) {
	config := dynamic.ConfigFor(plane.Config)
	config.WarningHandler = rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(config)
	return &cluster{plane: plane, rest: client}, err
}

// bareCluster starts a control plane without crdguard.
func bareCluster(tb testing.TB) *cluster {
	tb.Helper()
	c, err := connect(controlplane.New(tb, controlplane.Options{}))
	must(tb, err)
	return c
}

// ownCluster is for a test that changes the release or disturbs it.
func ownCluster(tb testing.TB, helmFlags ...string) *cluster {
	tb.Helper()
	c := bareCluster(tb)
	c.Release = install.New(tb, c.plane, helmFlags...)
	return c
}

var stopShared = func() {}

var startShared = sync.OnceValues(func() (*cluster, error) {
	plane, err := controlplane.Start(context.Background(), controlplane.Options{})
	if err != nil {
		return nil, err
	}
	stopShared = plane.Stop
	c, err := connect(plane)
	if err != nil {
		return nil, err
	}
	if c.Release, err = install.Start(context.Background(), plane, strict...); err != nil {
		return nil, err
	}
	stopShared = func() { c.Stop(); plane.Stop() }
	return c, nil
})

// sharedCluster is for a test that keeps to API groups of its own.
func sharedCluster(tb testing.TB) *cluster {
	tb.Helper()
	c, err := startShared()
	must(tb, err)
	return c
}

func TestMain(m *testing.M) {
	status := m.Run()
	stopShared()
	os.Exit(status)
}

// answer is what the API server said to a write.
type answer struct {
	err      error
	warnings []string
}

func (a answer) String() string { return fmt.Sprintf("error: %v; warnings: %q", a.err, a.warnings) }

// denied reports whether one of crdguard's checks refused the write.
func (a answer) denied() bool {
	return apierrors.IsForbidden(a.err) && strings.Contains(a.err.Error(), "crdguard error[")
}

func (a answer) warned(texts ...string) bool {
	for _, warning := range a.warnings {
		if containsAll(warning, texts...) {
			return true
		}
	}
	return false
}

type writeOption func(*rest.Request) *rest.Request

func dryRun(request *rest.Request) *rest.Request { return request.Param("dryRun", metav1.DryRunAll) }

func send(ctx context.Context, request *rest.Request, options ...writeOption) answer {
	for _, option := range options {
		request = option(request)
	}
	result := request.Do(ctx)
	a := answer{err: result.Error()}
	for _, warning := range result.Warnings() {
		a.warnings = append(a.warnings, warning.Text)
	}
	return a
}

func (c *cluster) applyAt(ctx context.Context, path, manifest string, options ...writeOption) answer {
	request := c.rest.Patch(types.ApplyPatchType).AbsPath(path).Param("fieldManager", "e2e").Param("force", "true")
	return send(ctx, request.Body([]byte(manifest)), options...)
}

// apply creates or updates a CRD.
func (c *cluster) apply(ctx context.Context, manifest string, options ...writeOption) answer {
	return c.applyAt(ctx, crdsPath+"/"+parse(manifest).GetName(), manifest, options...)
}

func (c *cluster) create(ctx context.Context, path string, body []byte, options ...writeOption) answer {
	return send(ctx, c.rest.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body), options...)
}

func (c *cluster) remove(ctx context.Context, name string, options ...writeOption) answer {
	return send(ctx, c.rest.Delete().AbsPath(crdsPath, name), options...)
}

// store applies an object of a CRD, as soon as that is served.
func (c *cluster) store(tb testing.TB, crd, object string) {
	tb.Helper()
	eventually(tb, func() error { return c.applyAt(tb.Context(), objectPath(crd, object), object).err })
}

func objectPath(crd, object string) string {
	definition, o := parse(crd).Object, parse(object)
	path := "/apis/" + o.GetAPIVersion()
	if scope, _, _ := unstructured.NestedString(definition, "spec", "scope"); scope == "Namespaced" {
		path += "/namespaces/default"
	}
	plural, _, _ := unstructured.NestedString(definition, "spec", "names", "plural")
	return path + "/" + plural + "/" + o.GetName()
}

func (c *cluster) kubectl(tb testing.TB, args ...string) string {
	tb.Helper()
	output, err := c.plane.Kubectl(tb.Context(), args...)
	must(tb, err)
	return output.Stdout
}

// awaitEstablished waits for every CRD. kubectl wait fails on one that has no condition yet.
func (c *cluster) awaitEstablished(tb testing.TB) {
	tb.Helper()
	eventually(tb, func() error {
		_, err := c.plane.Kubectl(tb.Context(), "wait", "--for=condition=Established", "crd", "--all")
		return err
	})
}

func (c *cluster) metric(tb testing.TB, name string, labels ...string) float64 {
	tb.Helper()
	value, err := c.Metric(tb.Context(), name, labels...)
	must(tb, err)
	return value
}

func (c *cluster) apiServerMetric(tb testing.TB, name string, labels ...string) float64 {
	tb.Helper()
	value, err := install.SumSamples(c.kubectl(tb, "get", "--raw", "/metrics"), name, labels...)
	must(tb, err)
	return value
}

func (c *cluster) awaitMetric(tb testing.TB, want float64, name string, labels ...string) {
	tb.Helper()
	eventually(tb, func() error {
		got := c.metric(tb, name, labels...)
		return unless(got == want, "%s%v is %v, want %v", name, labels, got, want)
	})
}

// peakMemory returns the most that any pod has used, in bytes.
func (c *cluster) peakMemory(tb testing.TB) (peak int64) {
	tb.Helper()
	for _, pod := range c.Pods() {
		used, err := pod.PeakMemory()
		must(tb, err)
		peak = max(peak, used)
	}
	return peak
}

// parse is for manifests that the tests wrote themselves.
func parse(manifest string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		panic(err)
	}
	return object
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantClean(tb testing.TB, a answer) {
	tb.Helper()
	if a.err != nil || a.warned("crdguard ") {
		tb.Fatalf("want the write admitted without a word from crdguard, got %s", a)
	}
}

func wantDenied(tb testing.TB, a answer, texts ...string) {
	tb.Helper()
	if !a.denied() || !containsAll(a.err.Error(), texts...) {
		tb.Fatalf("want a denial with %q, got %s", texts, a)
	}
}

func wantWarned(tb testing.TB, a answer, texts ...string) {
	tb.Helper()
	if a.err != nil || !a.warned(texts...) {
		tb.Fatalf("want the write admitted with a warning of %q, got %s", texts, a)
	}
}

func containsAll(text string, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func eventually(tb testing.TB, condition func() error) {
	tb.Helper()
	for deadline := time.Now().Add(hangTimeout); ; time.Sleep(100 * time.Millisecond) {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatal(err)
		}
	}
}
