// Package controlplane runs a real Kubernetes control plane on loopback: etcd,
// kube-apiserver and, on request, kube-controller-manager. There is no
// scheduler and no kubelet, so pods are stored but never run.
//
// The programs come from hack/tools.sh, where CRDGUARD_KUBERNETES picks the
// release. Any number of control planes can run at once, in one process or in
// several, and none outlives the process that started it.
package controlplane

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Options says what a control plane runs besides the defaults.
type Options struct {
	// Controllers starts kube-controller-manager, which rollouts, garbage
	// collection, namespace deletion and aggregated ClusterRoles need.
	Controllers bool
	// APIServerFlags are passed to kube-apiserver after its usual flags.
	APIServerFlags []string
}

// Plane is a running control plane. The embedded Client is its administrator.
type Plane struct {
	*Client
	// Dir holds the data and logs. Stop removes it, with whatever callers put there.
	Dir string
	// Services is the range of cluster IPs. They are loopback addresses that no
	// other control plane uses, so a process that listens on a Service's address
	// and port is reached through that Service.
	Services netip.Prefix

	options                      Options
	address, etcdAddress         netip.AddrPort
	etcd, apiServer, controllers *Process
}

// New starts a control plane that stops when the test ends.
func New(tb testing.TB, options Options) *Plane {
	tb.Helper()
	plane, err := Start(tb.Context(), options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(plane.Stop)
	return plane
}

// Start returns once the control plane is ready. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Plane, error) {
	dir, err := os.MkdirTemp("", "crdguard-plane-")
	if err != nil {
		return nil, err
	}
	p := &Plane{Dir: dir, options: options}
	if err := p.start(ctx); err != nil {
		p.Stop()
		return nil, fmt.Errorf("starting a control plane: %w", err)
	}
	return p, nil
}

func (p *Plane) start(ctx context.Context) (err error) {
	if p.address, err = FreeAddress(); err != nil {
		return err
	}
	// The port is ours alone, so a range named after it is too.
	port := p.address.Port()
	p.Services = netip.PrefixFrom(netip.AddrFrom4([4]byte{127, byte(port >> 8), byte(port), 0}), 24)

	if p.Client, err = p.writeCredentials(); err != nil {
		return err
	}
	if err := p.startEtcd(ctx); err != nil {
		return err
	}
	if err := p.startAPIServer(ctx); err != nil {
		return err
	}
	if p.options.Controllers {
		return p.startControllers(ctx)
	}
	return nil
}

// Stop ends every process and removes Dir. It may be called twice.
func (p *Plane) Stop() {
	for _, process := range []*Process{p.controllers, p.apiServer, p.etcd} {
		if process != nil {
			process.Kill()
		}
	}
	_ = os.RemoveAll(p.Dir) // what is left lies in the temporary folder
}

// RestartAPIServer kills kube-apiserver and returns once a new one is ready at
// the same address, with the same data and credentials.
func (p *Plane) RestartAPIServer(ctx context.Context) error {
	p.apiServer.Kill()
	return p.startAPIServer(ctx)
}

func (p *Plane) startEtcd(ctx context.Context) (err error) {
	if p.etcdAddress, err = FreeAddress(); err != nil {
		return err
	}
	peer, err := FreeAddress()
	if err != nil {
		return err
	}
	return p.launch(ctx, &p.etcd, "etcd",
		"--data-dir="+p.path("etcd"),
		"--listen-client-urls=http://"+p.etcdAddress.String(),
		"--advertise-client-urls=http://"+p.etcdAddress.String(),
		"--listen-peer-urls=http://"+peer.String(),
		"--initial-advertise-peer-urls=http://"+peer.String(),
		"--initial-cluster=default=http://"+peer.String(),
		"--unsafe-no-fsync",
	)
}

func (p *Plane) startAPIServer(ctx context.Context) error {
	flags := append([]string{
		"--etcd-servers=http://" + p.etcdAddress.String(),
		"--bind-address=" + p.address.Addr().String(),
		"--advertise-address=" + p.address.Addr().String(),
		"--secure-port=" + strconv.Itoa(int(p.address.Port())),
		"--endpoint-reconciler-type=none", // it refuses a loopback address
		"--service-cluster-ip-range=" + p.Services.String(),
		"--tls-cert-file=" + p.path(certificateFile),
		"--tls-private-key-file=" + p.path(keyFile),
		"--token-auth-file=" + p.path(tokensFile),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://" + p.address.String(),
		"--service-account-key-file=" + p.path(signingKeyFile),
		"--service-account-signing-key-file=" + p.path(signingKeyFile),
	}, p.options.APIServerFlags...)
	if err := p.launch(ctx, &p.apiServer, "kube-apiserver", flags...); err != nil {
		return err
	}
	return p.await(ctx, p.apiServer, "/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system")
}

func (p *Plane) startControllers(ctx context.Context) error {
	err := p.launch(ctx, &p.controllers, "kube-controller-manager",
		"--kubeconfig="+p.Kubeconfig,
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=200",
		"--kube-api-burst=400",
		"--controllers=deployment,replicaset,statefulset,daemonset,garbagecollector,namespace,serviceaccount,clusterrole-aggregation",
	)
	if err != nil {
		return err
	}
	return p.await(ctx, p.controllers, "/api/v1/namespaces/default/serviceaccounts/default")
}

// launch starts a tool and, if that works, records its process in slot.
func (p *Plane) launch(ctx context.Context, slot **Process, tool string, args ...string) error {
	// The process must outlive the context, which bounds only the start.
	cmd, err := p.Command(context.WithoutCancel(ctx), tool, args...)
	if err != nil {
		return err
	}
	// Behind a proxy, the API server would ask that for the names of Services, and never reach a webhook.
	cmd.Env = append(cmd.Env, "NO_PROXY=*")
	process, err := StartProcess(cmd, p.path(tool+".log"))
	if err != nil {
		return err
	}
	*slot = process
	return nil
}

// await waits until the API server answers each path, as long as process runs.
func (p *Plane) await(ctx context.Context, process *Process, paths ...string) error {
	return process.Await(ctx, func(ctx context.Context) error {
		for _, path := range paths {
			if err := p.api.Get().AbsPath(path).MaxRetries(0).Do(ctx).Error(); err != nil {
				return fmt.Errorf("GET %s: %w", path, err)
			}
		}
		return nil
	})
}

func (p *Plane) path(name string) string { return filepath.Join(p.Dir, name) }
