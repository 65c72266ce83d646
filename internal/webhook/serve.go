package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/internal/version"
	"github.com/crdguard/crdguard/internal/webhook/admission"
	"github.com/crdguard/crdguard/internal/webhook/audit"
	"github.com/crdguard/crdguard/internal/webhook/crdindex"
	"github.com/crdguard/crdguard/internal/webhook/rbac"
	"github.com/crdguard/crdguard/internal/webhook/reload"
	"github.com/crdguard/crdguard/internal/webhook/secretpath"
)

const (
	startTimeout = 30 * time.Second
	// auditTimeout is the longest that admission can give to a CRD.
	auditTimeout = 30 * time.Second
)

// replica holds the parts of one running server.
type replica struct {
	*options
	config  *rest.Config
	manager manager.Manager
	// live reads from the API server, not from a cache.
	live client.Client

	policy *reload.Source
	index  *crdindex.Index
	role   *rbac.Role // nil if the rights are fixed
	guard  *admission.Guard
	drain  drain
}

func serve(ctx context.Context, o *options) error {
	r := &replica{options: o}
	if err := r.connect(); err != nil {
		return err
	}
	if err := r.addGuard(ctx); err != nil {
		return err
	}
	if err := errors.Join(r.addWebhooks(), r.addLeader()); err != nil {
		return err
	}
	return r.manager.Start(r.drain.after(ctx, o.shutdownDelay))
}

func (r *replica) connect() (err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = r.kubeconfig
	if r.config, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig(); err != nil {
		return fmt.Errorf("finding the cluster: %w", err)
	}
	r.config.UserAgent = "crdguard/" + version.String()
	// Every part bounds its own requests, and a review must not wait on a token bucket.
	r.config.QPS = -1

	settings := manager.Options{
		HealthProbeBindAddress: r.healthListen,
		Metrics:                metricsserver.Options{BindAddress: r.metricsListen},
	}
	if r.certDir == "" {
		settings.Cache.ByObject = r.certs.Watched()
	}
	if r.manager, err = manager.New(r.config, settings); err != nil {
		return fmt.Errorf("setting up for the cluster at %s: %w", r.config.Host, err)
	}
	r.live, err = client.New(r.config, client.Options{HTTPClient: r.manager.GetHTTPClient(), Mapper: r.manager.GetRESTMapper(), FieldOwner: "crdguard"})
	return err
}

func (r *replica) addGuard(ctx context.Context) error {
	reader, err := cluster.New(r.config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if r.policy, err = reload.Load(ctx, r.policyFile, reader.Release); err != nil {
		return err
	}
	if r.index, err = crdindex.NewIndex(r.config); err != nil {
		return err
	}
	if r.readerRole != "" {
		r.role = rbac.NewRole(r.live, r.readerRole)
	}
	r.guard = r.newGuard(reader)
	return errors.Join(r.manager.Add(r.policy), r.manager.Add(r.index))
}

func (r *replica) addWebhooks() error {
	certificate, err := r.addCertificate()
	if err != nil {
		return err
	}
	handlers, err := r.newHandlers()
	if err != nil {
		return err
	}
	validate, err := r.routeValidation(handlers)
	if err != nil {
		return err
	}
	host, port, err := r.webhookAddress()
	if err != nil {
		return err
	}
	server := webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){func(config *tls.Config) {
		config.GetCertificate = certificate
		// Over HTTP/2, the unread body of a review that waits for its turn would stall the others on its connection.
		config.NextProtos = []string{"http/1.1"}
	}}})
	// These patterns, and never the path of a request, label the server's metrics.
	for pattern, handler := range map[string]http.Handler{
		"/mutate-crds":         handlers.mutateCRDs,
		"/mutate-namespace":    handlers.mutateNamespace,
		"/mutate-change-cause": handlers.mutateChangeCause,
		secretpath.FixedPath:   validate,
		secretpath.Prefix:      validate,
		// The chart sets no path, so this is called until a secret one is published.
		"/{$}": validate,
	} {
		server.Register(pattern, r.drain.wrap(handler))
	}
	return errors.Join(
		r.manager.Add(server),
		r.manager.AddHealthzCheck("ping", healthz.Ping),
		r.manager.AddReadyzCheck("not-stopping", r.drain.check),
		r.manager.AddReadyzCheck("tls", server.StartedChecker()),
		r.manager.AddReadyzCheck("crds", func(*http.Request) error {
			if !r.index.Filled() {
				return errors.New("the installed CRDs have not been read yet")
			}
			return nil
		}),
	)
}

func (r *replica) addLeader() error {
	leader, err := newLeader(r.config, r.namespace, r.lease)
	if err != nil {
		return err
	}
	leader.ready = r.index.Filled
	if r.role != nil {
		leader.controllers = append(leader.controllers, func(ctx context.Context) error { return r.role.Keep(ctx, r.index) })
	}
	if r.audit {
		auditor := &audit.Auditor{
			Index: r.index, Policy: r.policy, Admission: r.guard, Config: r.config, Identity: leader.identity,
			// A negative value only reads the limit.
			Limits: audit.Limits{Time: auditTimeout, Heap: debug.SetMemoryLimit(-1) / 8 * 7},
		}
		leader.controllers = append(leader.controllers, auditor.Run)
	}
	return r.manager.Add(leader)
}
