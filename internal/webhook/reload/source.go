// Package reload keeps the engine in step with the policy file and with the cluster's release.
package reload

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

const (
	fileInterval    = time.Second
	releaseInterval = time.Minute
)

var (
	valid = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "crdguard_policy_valid",
		Help: "1 if the policy file is in force, 0 if it is broken and an earlier one is.",
	})
	enforcing = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "crdguard_policy_enforcing",
		Help: "1 in enforce mode, 0 in warn mode.",
	})
)

// Source hands out the engine in force. A change makes a new one, so pointers tell them apart.
type Source struct {
	path        string
	readRelease func(context.Context) (crd.Release, error)
	current     atomic.Pointer[engine.Engine]
	changes     chan struct{}

	// seen is the file at the last look; tried is its content when it was last parsed.
	seen, tried content

	mutex   sync.Mutex
	options engine.Options
}

// content is the result of reading the file.
type content struct {
	text string
	err  error
}

func (c content) equal(other content) bool {
	return c.text == other.text && (c.err == nil) == (other.err == nil)
}

func (c content) parse() (*engine.Policy, error) {
	if c.err != nil {
		return nil, c.err
	}
	return engine.ParsePolicy([]byte(c.text))
}

// Load reads the policy file, or takes the default policy if path is empty, and asks for the cluster's release.
func Load(ctx context.Context, path string, readRelease func(context.Context) (crd.Release, error)) (*Source, error) {
	// Nothing in the cluster shows notes, so they need no witnesses.
	s := &Source{path: path, readRelease: readRelease, changes: make(chan struct{}, 1), options: engine.Options{MinSeverity: check.Warning}}
	s.seen = s.read()
	if err := s.putInForce(s.seen); err != nil {
		return nil, err
	}
	return s, s.refreshRelease(ctx)
}

// Current returns the engine in force.
func (s *Source) Current() *engine.Engine { return s.current.Load() }

// Changes receives after Current has changed, once for any number of changes. It is for one receiver at a time.
func (s *Source) Changes() <-chan struct{} { return s.changes }

// Start follows the file and the cluster until ctx ends.
//
// It polls, as neither has a watch for a reconciler. The API server's version is no object, and file events
// are lost when an editor or the kubelet replaces the file or a link on the way to it.
func (s *Source) Start(ctx context.Context) error {
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := s.refreshRelease(ctx); err != nil {
			log.FromContext(ctx).Error(err, "Keeping the last known release")
		}
	}, releaseInterval)
	wait.UntilWithContext(ctx, s.refreshFile, fileInterval)
	return nil
}

func (s *Source) read() content {
	if s.path == "" {
		return content{}
	}
	text, err := manifest.ReadText(s.path)
	return content{text, err}
}

// refreshFile takes only what it has seen twice: a half-written file can be a valid, laxer policy.
func (s *Source) refreshFile(ctx context.Context) {
	before := s.seen
	s.seen = s.read()
	if !s.seen.equal(before) || s.seen.equal(s.tried) {
		return
	}
	if err := s.putInForce(s.seen); err != nil {
		log.FromContext(ctx).Error(err, "Keeping the previous policy")
		return
	}
	log.FromContext(ctx).Info("Loaded a new policy", "path", s.path)
}

// putInForce makes the file's policy the current one, or says why it cannot be.
func (s *Source) putInForce(file content) error {
	s.tried = file
	policy, err := file.parse()
	if err != nil {
		valid.Set(0)
		return fmt.Errorf("policy file %s: %w", s.path, err)
	}
	valid.Set(1)
	if policy.Mode == engine.Enforce {
		enforcing.Set(1)
	} else {
		enforcing.Set(0)
	}
	s.change(func(options *engine.Options) { options.Policy = policy })
	return nil
}

func (s *Source) refreshRelease(ctx context.Context) error {
	release, err := s.readRelease(ctx)
	if err == nil {
		s.change(func(options *engine.Options) { options.Release = release })
	}
	return err
}

func (s *Source) change(edit func(*engine.Options)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	before := s.options
	edit(&s.options)
	if s.options == before {
		return
	}
	s.current.Store(engine.New(s.options))
	select {
	case s.changes <- struct{}{}:
	default: // An earlier change has not been received yet.
	}
}
