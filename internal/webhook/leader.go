package webhook

import (
	"context"
	"crypto/rand"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// leader runs the controllers that need only one replica, afresh for each term.
//
// It does not use the manager's election, which ends the process when the lease is lost. That would take a
// webhook down just as the API server is in trouble, and let CRDs in unreviewed.
type leader struct {
	identity    string
	lock        resourcelock.Interface // nil if there is no election
	ready       func() bool
	controllers []manager.RunnableFunc
	// term keeps a new term from starting before the last one's controllers have stopped.
	term sync.Mutex
}

func newLeader(config *rest.Config, namespace, lease string) (*leader, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	// Replicas on the host's network can share a name.
	l := &leader{identity: host + "_" + rand.Text()[:8]}
	if lease != "" {
		l.lock, err = resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, lease,
			resourcelock.ResourceLockConfig{Identity: l.identity}, config, renewDeadline)
	}
	return l, err
}

// Start stands for election again and again, until ctx ends.
func (l *leader) Start(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), l.ready) {
		return nil
	}
	if l.lock == nil {
		l.lead(ctx)
		return nil
	}
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: l.lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: l.lead, OnStoppedLeading: func() {}},
		})
		if err != nil {
			return err
		}
		elector.Run(ctx)
	}
	return nil
}

func (l *leader) lead(ctx context.Context) {
	l.term.Lock()
	defer l.term.Unlock()
	var running errgroup.Group
	for _, run := range l.controllers {
		running.Go(func() error { return run(ctx) })
	}
	if err := running.Wait(); err != nil && ctx.Err() == nil {
		log.Log.Error(err, "One of the leader's controllers has failed")
	}
}
