package main

import (
	"context"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/crdguard/crdguard/test/controlplane"
)

var routeResource = runtimeschema.GroupVersionResource{Group: "gateway.networking.k8s.io", Version: "v1", Resource: "httproutes"}

// cluster starts a control plane that holds the CRDs at a path and a number of routes, and returns its kubeconfig.
func (in *inputs) cluster(ctx context.Context, crds string, routes int) string {
	if in.err != nil {
		return ""
	}
	if in.plane, in.err = controlplane.Start(ctx, controlplane.Options{}); in.err != nil {
		return ""
	}
	return in.must(in.plane.Kubeconfig, populate(ctx, in.plane, crds, routes))
}

func populate(ctx context.Context, plane *controlplane.Plane, crds string, routes int) error {
	if _, err := plane.Kubectl(ctx, "create", "--recursive", "--filename", crds); err != nil {
		return err
	}
	if _, err := plane.Kubectl(ctx, "wait", "crd", "--all", "--for=condition=Established", "--timeout=5m"); err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(plane.Config)
	if err != nil {
		return err
	}
	resource := client.Resource(routeResource)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, route := range makeRoutes(routes) {
		group.Go(func() error {
			_, err := resource.Namespace("default").Create(ctx, &unstructured.Unstructured{Object: route}, metav1.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}
