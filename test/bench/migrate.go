package main

import (
	"context"
	"fmt"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"

	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/install"
)

const (
	rewriteFlag  = "rewrite"
	routeCRDName = "httproutes.gateway.networking.k8s.io"
)

// migrateRoutes moves storage to the other of the routes' two versions before each run, so that each run
// finds every object in an old version.
func migrateRoutes(count int, aim target) workload {
	return workload{fmt.Sprint("migrate-routes-", count), "one by one", aim, func(ctx context.Context, in *inputs) []command {
		kubeconfig := in.cluster(ctx, in.routeCRD(), count)
		commands := []command{
			in.crdguard("migrate", "--kubeconfig", kubeconfig, routeCRDName).printing(fmt.Sprintf("rewrote %d of %d", count, count)),
			{argv: []string{in.must(os.Executable()), "-" + rewriteFlag, kubeconfig}, prints: fmt.Sprintf("rewrote %d objects", count)},
		}
		for i := range commands {
			commands[i].before, commands[i].server = moveRouteStorage, in.plane
		}
		return commands
	}}
}

func moveRouteStorage(ctx context.Context, plane *controlplane.Plane) error {
	first, err := plane.Kubectl(ctx, "get", "crd", routeCRDName, "--output=jsonpath={.spec.versions[0].storage}")
	if err != nil {
		return err
	}
	wasFirst := first.Stdout == "true"
	patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/versions/0/storage", "value": %t},
		{"op": "replace", "path": "/spec/versions/1/storage", "value": %t}]`, !wasFirst, wasFirst)
	if _, err := plane.Kubectl(ctx, "patch", "crd", routeCRDName, "--type=json", "--patch", patch); err != nil {
		return err
	}
	// The API server fills its cache again for the changed CRD, which is no part of either command's work.
	time.Sleep(time.Second)
	_, err = plane.Kubectl(ctx, "get", "--raw", "/apis/gateway.networking.k8s.io/v1/httproutes?resourceVersion=1&labelSelector=absent")
	return err
}

// serverCPU returns the processor time that the API server has used.
func serverCPU(ctx context.Context, plane *controlplane.Plane) (time.Duration, error) {
	metrics, err := plane.Kubectl(ctx, "get", "--raw", "/metrics")
	if err != nil {
		return 0, err
	}
	seconds, err := install.SumSamples(metrics.Stdout, "process_cpu_seconds_total")
	return time.Duration(seconds * float64(time.Second)), err
}

// rewriteOneByOne is the usual migrator: it lists the routes, and updates each in turn with no rate limit.
func rewriteOneByOne(ctx context.Context, kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	routes, count := client.Resource(routeResource), 0
	list := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return routes.List(ctx, options)
	})
	list.PageBufferSize = 1
	err = list.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		route := item.(*unstructured.Unstructured)
		written, err := routes.Namespace(route.GetNamespace()).Update(ctx, route, metav1.UpdateOptions{})
		if err == nil && written.GetResourceVersion() != route.GetResourceVersion() {
			count++
		}
		return err
	})
	fmt.Printf("rewrote %d objects\n", count)
	return err
}
