// Package install puts the chart on a test control plane with Helm, and stands in for the kubelet and
// kube-proxy that such a plane lacks. Each pod is a webhook process with the Deployment's arguments and its
// ServiceAccount's token, and the API server reaches it through the chart's Service.
package install

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/crdguard/crdguard/test/checkout"
	"github.com/crdguard/crdguard/test/controlplane"
)

// Name is that of the release, of its namespace and of most of its objects.
const Name = "crdguard"

// Chart returns the folder of the chart.
func Chart() string { return filepath.Join(checkout.Root(), "charts", "crdguard") }

// Release is an installed chart with its pods.
type Release struct {
	Plane *controlplane.Plane
	// API is a client with the administrator's rights.
	API kubernetes.Interface

	service *proxy
	mutex   sync.Mutex
	pods    []*Pod
}

// New is Start for a test. The pods end with the test, and their logs are shown if it fails.
func New(tb testing.TB, plane *controlplane.Plane, helmFlags ...string) *Release {
	tb.Helper()
	r, err := Start(tb.Context(), plane, helmFlags...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if tb.Failed() {
			for _, pod := range r.Pods() {
				log := pod.Log()
				tb.Logf("end of the log of pod %d:\n%s", pod.Pid(), log[max(0, len(log)-4<<10):])
			}
		}
		r.Stop()
	})
	return r
}

// Start installs the chart with the given flags, such as "--set", "replicaCount=1", and starts all replicas
// at once. It returns when the API server is calling them.
func Start(ctx context.Context, plane *controlplane.Plane, helmFlags ...string) (*Release, error) {
	args := append([]string{"install", Name, Chart(), "--namespace", Name, "--create-namespace"}, helmFlags...)
	if _, err := plane.Helm(ctx, args...); err != nil {
		return nil, err
	}
	return Run(ctx, plane)
}

// Run is Start for manifests that have been applied by other means.
func Run(ctx context.Context, plane *controlplane.Plane) (*Release, error) {
	api, err := kubernetes.NewForConfig(plane.Config)
	if err != nil {
		return nil, err
	}
	r := &Release{Plane: plane, API: api}
	if r.service, err = r.startProxy(ctx); err != nil {
		return nil, err
	}
	if err := r.RollOut(ctx); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// Upgrade runs helm upgrade with the given flags, and replaces the pods if their template changed.
func (r *Release) Upgrade(ctx context.Context, helmFlags ...string) error {
	if _, err := r.Plane.Helm(ctx, append([]string{"upgrade", Name, Chart(), "--namespace", Name}, helmFlags...)...); err != nil {
		return err
	}
	return r.RollOut(ctx)
}

// Rollback runs helm rollback to a revision, and replaces the pods if their template changed.
func (r *Release) Rollback(ctx context.Context, revision int) error {
	if _, err := r.Plane.Helm(ctx, "rollback", Name, strconv.Itoa(revision), "--namespace", Name); err != nil {
		return err
	}
	return r.RollOut(ctx)
}

// Uninstall runs helm uninstall. The pods get their SIGTERM first, as the Deployment goes before the roles.
func (r *Release) Uninstall(ctx context.Context) error {
	defer r.Stop()
	var stopping errgroup.Group
	for _, pod := range r.Pods() {
		stopping.Go(func() error { return pod.Terminate(ctx) })
	}
	_, err := r.Plane.Helm(ctx, "uninstall", Name, "--namespace", Name)
	return errors.Join(err, stopping.Wait())
}

// Stop kills the pods and closes the Service's address. It leaves the release's objects, and may be called twice.
func (r *Release) Stop() {
	for _, pod := range r.Pods() {
		pod.Kill()
	}
	r.service.close()
}

// Pods returns the pods that run, oldest first.
func (r *Release) Pods() []*Pod {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.pods = slices.DeleteFunc(r.pods, (*Pod).ended)
	return slices.Clone(r.pods)
}

// Scale starts as many pods as the Deployment lacks, at once, and waits until they are ready.
func (r *Release) Scale(ctx context.Context) error {
	deployment, err := r.deployment(ctx)
	if err != nil {
		return err
	}
	missing := int(*deployment.Spec.Replicas)
	for _, pod := range r.Pods() {
		if pod.isOf(deployment) {
			missing--
		}
	}
	var starting errgroup.Group
	for range missing {
		starting.Go(func() error { return r.startPod(ctx, deployment) })
	}
	return starting.Wait()
}

// RollOut brings the pods in line with the Deployment. It stops outdated ones only once their successors are ready.
func (r *Release) RollOut(ctx context.Context) error {
	deployment, err := r.deployment(ctx)
	if err != nil {
		return err
	}
	if err := r.Scale(ctx); err != nil {
		return err
	}
	var stopping errgroup.Group
	for _, pod := range r.Pods() {
		if !pod.isOf(deployment) {
			stopping.Go(func() error { return pod.Terminate(ctx) })
		}
	}
	if err := stopping.Wait(); err != nil {
		return fmt.Errorf("stopping an outdated pod: %w", err)
	}
	return r.AwaitCalls(ctx)
}

func (r *Release) deployment(ctx context.Context) (*appsv1.Deployment, error) {
	return r.API.AppsV1().Deployments(Name).Get(ctx, Name, metav1.GetOptions{})
}

func (p *Pod) isOf(deployment *appsv1.Deployment) bool {
	return equality.Semantic.DeepEqual(p.template, &deployment.Spec.Template)
}
