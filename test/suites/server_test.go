package suites

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/cli/suite"
	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/test/controlplane"
)

// realServer is a suite.API on a kube-apiserver. It runs one case at a time.
type realServer struct {
	release schema.Release
	crds    apiextensionsclient.CustomResourceDefinitionInterface
	objects *dynamic.DynamicClient

	// installed holds the CRDs by name, and current is the last that Serve was given.
	installed map[string]*suite.CRD
	current   *suite.CRD
	revisions int
	// lastWarning is the last that any response had.
	lastWarning atomic.Value
	// stored is the case's object, or nil.
	stored *unstructured.Unstructured
}

func newRealServer(tb testing.TB) *realServer {
	tb.Helper()
	s := &realServer{installed: map[string]*suite.CRD{}}
	config := rest.CopyConfig(controlplane.New(tb, controlplane.Options{}).Config)
	config.WarningHandler = s
	s.crds, s.objects = apiextensionsclient.NewForConfigOrDie(config).CustomResourceDefinitions(), dynamic.NewForConfigOrDie(config)
	reader, err := cluster.New(config)
	if err != nil {
		tb.Fatal(err)
	}
	s.release, err = reader.Release(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func (s *realServer) HandleWarningHeader(_ int, _, message string) { s.lastWarning.Store(message) }

// run runs a case, and deletes its object.
func (s *realServer) run(tb testing.TB, c *suite.Case) *suite.Failure {
	tb.Helper()
	failure := c.Run(tb.Context(), s)
	if s.stored != nil {
		var err error
		if len(s.stored.GetFinalizers()) > 0 {
			s.stored.SetFinalizers(nil)
			_, err = s.Update(tb.Context(), s.stored.Object)
		}
		err = errors.Join(err, s.resourceOf(s.stored.GetAPIVersion()).Delete(tb.Context(), s.stored.GetName(), metav1.DeleteOptions{}))
		if err != nil {
			tb.Fatal(err)
		}
	}
	s.stored = nil
	return failure
}

// Serve returns once requests go through the new schema. It tells by a deprecation warning that names the revision.
func (s *realServer) Serve(ctx context.Context, c *suite.CRD) error {
	s.current = c
	if s.installed[c.Name] == c {
		return nil
	}
	s.revisions++
	revision, definition := "revision "+strconv.Itoa(s.revisions), c.Schema.Definition.DeepCopy()
	for i := range definition.Spec.Versions {
		definition.Spec.Versions[i].Deprecated, definition.Spec.Versions[i].DeprecationWarning = true, &revision
	}
	if err := s.writeCRD(ctx, definition); err != nil {
		return err
	}
	s.installed[c.Name] = c
	return poll(ctx, func(ctx context.Context) (bool, error) {
		_, err := s.resourceOf(c.Schema.Served()[0].APIVersion()).List(ctx, metav1.ListOptions{})
		return err == nil && s.lastWarning.Load() == revision, nil
	})
}

func (s *realServer) writeCRD(ctx context.Context, definition *apiextensionsv1.CustomResourceDefinition) error {
	if s.installed[definition.Name] == nil {
		_, err := s.crds.Create(ctx, definition, metav1.CreateOptions{})
		return err
	}
	old, err := s.crds.Get(ctx, definition.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	old.Spec = definition.Spec
	_, err = s.crds.Update(ctx, old, metav1.UpdateOptions{})
	return err
}

// uninstall deletes every CRD, and waits until they are gone.
func (s *realServer) uninstall(ctx context.Context) error {
	for name := range s.installed {
		if err := s.crds.Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
			return err
		}
		err := poll(ctx, func(ctx context.Context) (bool, error) {
			_, err := s.crds.Get(ctx, name, metav1.GetOptions{})
			return apierrors.IsNotFound(err), nil
		})
		if err != nil {
			return fmt.Errorf("deleting %s: %w", name, err)
		}
	}
	clear(s.installed)
	return nil
}

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 2*time.Minute, true, done)
}

func (s *realServer) resourceOf(apiVersion string) dynamic.ResourceInterface {
	version := runtimeschema.FromAPIVersionAndKind(apiVersion, "").GroupVersion()
	resource := s.objects.Resource(version.WithResource(s.current.Schema.Definition.Spec.Names.Plural))
	if s.current.Schema.Namespaced() {
		return resource.Namespace(metav1.NamespaceDefault)
	}
	return resource
}

func (s *realServer) Create(ctx context.Context, object map[string]any, strict bool) (map[string]any, error) {
	request, options := &unstructured.Unstructured{Object: object}, metav1.CreateOptions{}
	if strict {
		options.FieldValidation = metav1.FieldValidationStrict
	}
	return s.keep(s.resourceOf(request.GetAPIVersion()).Create(ctx, request, options))
}

func (s *realServer) Update(ctx context.Context, object map[string]any) (map[string]any, error) {
	return s.update(ctx, object)
}

func (s *realServer) UpdateStatus(ctx context.Context, object map[string]any) (map[string]any, error) {
	stored, err := s.update(ctx, object, "status")
	if apierrors.IsNotFound(err) {
		return nil, apiserver.ErrNoSuchSubresource
	}
	return stored, err
}

func (s *realServer) update(ctx context.Context, object map[string]any, subresource ...string) (map[string]any, error) {
	request := &unstructured.Unstructured{Object: object}
	request.SetResourceVersion(s.stored.GetResourceVersion())
	return s.keep(s.resourceOf(request.GetAPIVersion()).Update(ctx, request, metav1.UpdateOptions{}, subresource...))
}

func (s *realServer) keep(stored *unstructured.Unstructured, err error) (map[string]any, error) {
	if err != nil {
		return nil, err
	}
	s.stored = stored
	return stored.Object, nil
}
