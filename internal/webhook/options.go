package webhook

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/crdguard/crdguard/internal/webhook/admission"
	"github.com/crdguard/crdguard/internal/webhook/certs"
)

// minLifetime leaves each step of a rotation a second.
const minLifetime = 10 * time.Second

type options struct {
	kubeconfig, policyFile              string
	listen, healthListen, metricsListen string
	shutdownDelay                       time.Duration
	verbosity                           int

	namespace, lease, readerRole string
	audit                        bool

	trustCallers       bool
	secretPathLifetime time.Duration // zero if no secret path is published
	deployment         string

	certDir   string
	certs     certs.Options
	mutations admission.MutationOptions
}

func (o *options) bindFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: as kubectl, else the pod's ServiceAccount)")
	flags.StringVar(&o.policyFile, "config", "", "the policy `file`, read again when it changes (default: the default policy)")
	flags.StringVar(&o.listen, "listen", ":10250", "the `host:port` of the webhooks")
	flags.StringVar(&o.healthListen, "health-listen", ":8081", "the `host:port` of /healthz and /readyz, or 0 for none")
	flags.StringVar(&o.metricsListen, "metrics-listen", ":8080", "the `host:port` of /metrics, or 0 for none")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 0, "how long to go on serving after SIGTERM, while traffic moves away")
	flags.IntVarP(&o.verbosity, "verbosity", "v", 0, "log more, up to 5")

	flags.StringVar(&o.namespace, "namespace", "", "the `namespace` of the Service, the Deployment, the Secret and the Lease")
	flags.StringVar(&o.lease, "lease", "", "the `name` of the Lease by which replicas elect a leader (default: this one leads)")
	flags.StringVar(&o.readerRole, "reader-role", "", "the `name` of a ClusterRole to keep filled with list on the installed CRDs")
	flags.BoolVar(&o.audit, "audit", true, "audit the installed CRDs in the background, into metrics and Events")

	flags.DurationVar(&o.secretPathLifetime, "secret-path-lifetime", 0,
		"publish a secret path in --webhook-configuration, replace it this often, and read stored objects only for reviews on it")
	flags.StringVar(&o.deployment, "deployment", "", "the `name` of the replicas' Deployment, whose rollout must end before /validate-crds gives way to a secret path")
	flags.BoolVar(&o.trustCallers, "trust-callers", false, "read stored objects for any caller; for a server that only the API server can reach")

	flags.StringVar(&o.certDir, "cert-dir", "", "serve tls.crt and tls.key from this `folder`, and manage no certificate")
	flags.StringVar(&o.certs.Secret, "cert-secret", "crdguard-tls", "the `name` of the Secret in which replicas share their certificate")
	flags.StringVar(&o.certs.Service, "service", "crdguard", "the `name` of the Service that the certificate is for")
	flags.StringVar(&o.certs.Configuration, "webhook-configuration", "crdguard", "the `name` of the webhook configurations that get the CA and the secret path")
	flags.DurationVar(&o.certs.Lifetime, "cert-lifetime", 365*24*time.Hour, "how long a certificate is valid")

	o.mutations.BindFlags(flags)
}

func (o *options) complete() error {
	o.certs.Namespace = o.namespace
	switch {
	case o.namespace == "" && o.certDir == "":
		return errors.New("a certificate is needed: give --cert-dir to bring one, or --namespace to have one kept in a Secret there")
	case o.namespace == "" && o.lease != "":
		return errors.New("--lease needs --namespace")
	case o.namespace == "" && o.deployment != "":
		return errors.New("--deployment needs --namespace")
	case o.certs.Lifetime < minLifetime:
		return fmt.Errorf("--cert-lifetime must be at least %s", minLifetime)
	case o.secretPathLifetime != 0 && o.secretPathLifetime < minLifetime:
		return fmt.Errorf("--secret-path-lifetime must be at least %s", minLifetime)
	case o.secretPathLifetime != 0 && o.trustCallers:
		return errors.New("--trust-callers trusts every path, so it cannot go with --secret-path-lifetime")
	}
	_, _, err := o.webhookAddress()
	return err
}

func (o *options) webhookAddress() (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(o.listen)
	if err == nil {
		port, err = strconv.Atoi(portText)
	}
	if err != nil || port < 1 || port > 65535 {
		return "", 0, fmt.Errorf("--listen: %q is not a host:port such as :10250", o.listen)
	}
	return host, port, nil
}
