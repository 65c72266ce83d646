package install

import (
	"context"
	"io"
	"net"
	"slices"
	"strconv"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// proxy listens on the Service's cluster IP, and hands connections to the ready pods: in turn,
// or all to the oldest if the Service has affinity, since the API server is the only client.
type proxy struct {
	listener net.Listener
	service  *corev1.Service
	pods     func() []*Pod
	turn     atomic.Int32
}

func (r *Release) startProxy(ctx context.Context) (*proxy, error) {
	service, err := r.API.CoreV1().Services(Name).Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(int(service.Spec.Ports[0].Port)))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	p := &proxy{listener: listener, service: service, pods: r.Pods}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(context.WithoutCancel(ctx), client)
		}
	}()
	return p, nil
}

// forward does not try a second pod, and neither does kube-proxy.
func (p *proxy) forward(ctx context.Context, client net.Conn) {
	defer client.Close()
	selector := labels.SelectorFromSet(p.service.Spec.Selector)
	ready := slices.DeleteFunc(p.pods(), func(pod *Pod) bool {
		return !pod.ready.Load() || !selector.Matches(labels.Set(pod.template.Labels))
	})
	if len(ready) == 0 {
		return
	}
	pod := ready[0]
	if p.service.Spec.SessionAffinity != corev1.ServiceAffinityClientIP {
		pod = ready[int(p.turn.Add(1))%len(ready)]
	}
	target := pod.Address(p.service.Spec.Ports[0].TargetPort.StrVal)
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target.String())
	if err != nil {
		return
	}
	// Either copy ends when its source closes, and the other end learns of it by being closed too.
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

func (p *proxy) close() { _ = p.listener.Close() }
