// Package verdicts_test holds crdguard's findings to a real API server that has no webhook.
package verdicts_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/fixture"
)

// server is an API server together with an engine for its release.
type server struct {
	plane  *controlplane.Plane
	config *rest.Config
	client *dynamic.DynamicClient
	engine *engine.Engine
}

func newServer(t *testing.T, flags ...string) *server {
	t.Helper()
	plane := controlplane.New(t, controlplane.Options{APIServerFlags: flags})
	config := rest.CopyConfig(plane.Config)
	config.WarningHandler = rest.NoWarnings{}
	reader, err := cluster.New(config)
	if err != nil {
		t.Fatal(err)
	}
	release, err := reader.Release(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return &server{plane, config, dynamic.NewForConfigOrDie(config), engine.New(engine.Options{Release: release})}
}

func (s *server) decode(t *testing.T, manifest map[string]any) *crd.CRD {
	t.Helper()
	return fixture.DecodeFor(t, manifest, s.engine.Release)
}

// refusals returns the findings by which crdguard says that the API server refuses to create a CRD.
func refusals(t *testing.T, e *engine.Engine, manifest map[string]any) []check.Finding {
	t.Helper()
	c, findings := e.Decode(manifest)
	if c != nil {
		findings = append(findings, e.Review(t.Context(), engine.Request{New: c, Phase: engine.Mutating}).Findings...)
	}
	// A dry run does not reach etcd.
	return slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Severity != check.Error || f.Check == "crd-too-large" })
}

// compareOnCRD fails unless crdguard and the API server agree whether a CRD can be created, and returns whether it can.
func (s *server) compareOnCRD(t *testing.T, manifest map[string]any) (accepted bool) {
	t.Helper()
	findings, err := refusals(t, s.engine, manifest), s.tryCRD(t, manifest)
	if (len(findings) > 0) != (err != nil) {
		t.Errorf("got %+v, and the API server says %.500v\n%.2000s", findings, err, text.ShowWhole(manifest["spec"]))
	}
	return err == nil
}

func (s *server) crds() dynamic.ResourceInterface {
	return s.client.Resource(runtimeschema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
}

func (s *server) objects(c *crd.CRD, version string) dynamic.ResourceInterface {
	spec := c.Definition().Spec
	resource := s.client.Resource(runtimeschema.GroupVersionResource{Group: spec.Group, Version: version, Resource: spec.Names.Plural})
	if schema.Of(c).Namespaced() {
		return resource.Namespace(metav1.NamespaceDefault)
	}
	return resource
}

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}

// tryCRD returns the API server's verdict on creating a CRD.
func (s *server) tryCRD(t *testing.T, manifest map[string]any) error {
	t.Helper()
	_, err := s.crds().Create(t.Context(), &unstructured.Unstructured{Object: manifest}, dryRun)
	return err
}

// install returns once the CRDs take creates at full speed.
func (s *server) install(t *testing.T, manifests []map[string]any) {
	t.Helper()
	for _, manifest := range manifests {
		if _, err := s.crds().Create(t.Context(), &unstructured.Unstructured{Object: manifest}, metav1.CreateOptions{}); err != nil {
			t.Fatalf("%v\n%s", err, text.Show(manifest))
		}
	}
	// The first list of a kind can take a second, nearly all of it waiting.
	var listers errgroup.Group
	listers.SetLimit(32)
	for _, manifest := range manifests {
		c := s.decode(t, manifest)
		for _, v := range schema.Of(c).Served() {
			listers.Go(func() error {
				err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
					_, err := s.objects(c, v.Name).List(ctx, metav1.ListOptions{})
					return err == nil, nil
				})
				if err != nil {
					return fmt.Errorf("%s is not served: %w", c.Name(), err)
				}
				return nil
			})
		}
	}
	if err := listers.Wait(); err != nil {
		t.Fatal(err)
	}
	// The API server delays each create by two seconds during a CRD's first five.
	time.Sleep(5 * time.Second)
}

// inOwnGroup moves a CRD into a group that no other has.
func inOwnGroup(manifest map[string]any, serial int) map[string]any {
	u := &unstructured.Unstructured{Object: manifest}
	plural, _, _ := strings.Cut(u.GetName(), ".")
	group := "g" + strconv.Itoa(serial) + ".example.com"
	u.SetName(plural + "." + group)
	_ = unstructured.SetNestedField(manifest, group, "spec", "group")
	return manifest
}
