package cli

import (
	"errors"
	"fmt"
	"net/url"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/pkg/engine"
)

// runOnClusters does the work on each cluster of --context. Of several, one that fails is named in the
// report, and the others go on.
func (s *Session) runOnClusters(out *report.Collector, options engine.Options, work func(*run.Runner) error) error {
	contexts := slices.Compact(slices.Sorted(slices.Values(s.kubectl.contexts)))
	switch {
	case len(contexts) == 0:
		return s.runOnCluster("", out, options, work)
	case len(contexts) == 1:
		return s.runOnCluster(contexts[0], out, options, work)
	case !s.fleet:
		return fmt.Errorf("%s takes only one --context", s.command.Name())
	}
	for _, name := range contexts {
		labelled := out.InContext(name)
		err := s.runOnCluster(name, labelled, options, work)
		// A fault of the input would be the same on every cluster.
		if errors.Is(err, run.ErrEmpty) || errors.Is(err, run.ErrObjectsUnread) {
			return err
		}
		if err != nil {
			labelled.Incomplete(err)
		}
	}
	return nil
}

func (s *Session) runOnCluster(contextName string, out *report.Collector, options engine.Options, work func(*run.Runner) error) error {
	about := report.Cluster{Context: s.kubectl.contextName(contextName)}
	defer func() { out.ReadCluster(about) }()

	config, err := s.kubectl.restConfig(contextName)
	if err != nil {
		return err
	}
	about.Server = serverAddress(config)
	client, err := cluster.New(config)
	if err != nil {
		return err
	}
	serverVersion, release, err := client.Version(s.command.Context())
	if s.kubernetesVersion == "" {
		if err != nil {
			return err
		}
		options.Release = release
	}
	about.Version, about.Release = serverVersion, options.Release.String()

	runner := s.newRunner(out, options)
	runner.Cluster, runner.Config = client, config
	return work(runner)
}

// serverAddress leaves out any credentials in the address, since a report is handed on.
func serverAddress(config *rest.Config) string {
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}
