// Package crdcluster gives the tests of the pod's parts a control plane on which to install CRDs.
package crdcluster

import (
	"context"
	"fmt"
	"testing"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/go-logr/logr"

	"github.com/crdguard/crdguard/test/controlplane"
)

// hangTimeout only ends a hang.
const hangTimeout = 2 * time.Minute

// Cluster is a control plane with a client that has the administrator's rights and no cache.
type Cluster struct {
	*controlplane.Plane
	API client.Client
}

// New starts a cluster that stops when the test ends.
func New(tb testing.TB) *Cluster {
	tb.Helper()
	log.SetLogger(logr.Discard())
	plane, scheme := controlplane.New(tb, controlplane.Options{}), runtime.NewScheme()
	Must(tb, clientgoscheme.AddToScheme(scheme))
	Must(tb, apiextensionsv1.AddToScheme(scheme))
	api, err := client.New(plane.Config, client.Options{Scheme: scheme})
	Must(tb, err)
	return &Cluster{Plane: plane, API: api}
}

// Definition returns a CRD with one version, v1, whose objects have no fields.
func Definition(group, plural, kind string) *apiextensionsv1.CustomResourceDefinition {
	definition := &apiextensionsv1.CustomResourceDefinition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: group, Scope: apiextensionsv1.ClusterScoped,
		Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: plural, Kind: kind},
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
			Name: "v1", Served: true, Storage: true,
			Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
		}},
	}}
	definition.Name = plural + "." + group
	return definition
}

// Install creates a CRD, and fills it in once the API server has decided on its names.
func (c *Cluster) Install(tb testing.TB, definition *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	tb.Helper()
	Must(tb, c.API.Create(tb.Context(), definition))
	Eventually(tb, func() (bool, any) {
		Must(tb, c.API.Get(tb.Context(), client.ObjectKeyFromObject(definition), definition))
		// Other controllers may write their conditions first.
		return apihelpers.FindCRDCondition(definition, apiextensionsv1.NamesAccepted) != nil, definition.Status
	})
	return definition
}

// Background runs a part of the pod until the test ends, or until the returned function is called.
func Background(tb testing.TB, run func(context.Context) error) (stop func()) {
	tb.Helper()
	ctx, cancel := context.WithCancel(context.WithoutCancel(tb.Context()))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := run(ctx); err != nil {
			tb.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-ended
	}
	tb.Cleanup(stop)
	return stop
}

// Eventually waits for a condition, which also returns what it saw.
func Eventually(tb testing.TB, condition func() (holds bool, seen any)) {
	tb.Helper()
	var last any
	err := wait.PollUntilContextTimeout(tb.Context(), 50*time.Millisecond, hangTimeout, true, func(context.Context) (holds bool, _ error) {
		holds, last = condition()
		return holds, nil
	})
	if err != nil {
		Must(tb, fmt.Errorf("%w; last seen: %+v", err, last))
	}
}

// Must fails the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
