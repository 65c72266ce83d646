// Package admission answers the API server's reviews of CRDs.
package admission

import (
	"context"
	"errors"
	"net/http"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// These bound the memory and the processors that reviews of CRDs can take, however many arrive.
const (
	explainBytes  = 4 << 20
	validateBytes = 8 << 20
	maxWorkers    = 4
	maxLists      = 4
	maxRecent     = 256
)

// explainPatience is short because an explanation is a courtesy, and a burst needs the time for verdicts.
const explainPatience = 500 * time.Millisecond

// errBusy says that a review could not be finished in time, through no fault of the CRD's.
var errBusy = errors.New("crdguard is too busy to judge this CRD in time")

// Options connects a Guard to the policy and the cluster.
type Options struct {
	// Engine returns the engine in force. Work is shared only between reviews that get the same one.
	Engine func() *engine.Engine
	// Conflicts reports the names of a CRD that installed CRDs hold.
	Conflicts func(context.Context, *engine.Engine, *apiextensionsv1.CustomResourceDefinition) []check.Finding
	Cluster   upgrade.Cluster
	// MemoryLimit, in bytes, refuses a CRD that would need more. Zero refuses none.
	MemoryLimit int64
}

// Guard holds what the two CRD webhooks share. A review waits for room, memory, a worker and a list in that order.
type Guard struct {
	options                Options
	memory, workers, lists *semaphore.Weighted
	recent                 *cache.LRUExpireCache
	explainer, enforcer    *intake
}

// NewGuard returns a Guard that is ready to serve.
func NewGuard(options Options) *Guard {
	g := &Guard{
		options: options,
		memory:  semaphore.NewWeighted(sharedMemory),
		workers: semaphore.NewWeighted(int64(min(max(runtime.GOMAXPROCS(0), 2), maxWorkers))),
		lists:   semaphore.NewWeighted(maxLists),
		recent:  cache.NewLRUExpireCache(maxRecent),
	}
	g.explainer = newIntake("mutate-crds", g.explain, explainBytes, explainPatience, unexplained)
	g.enforcer = newIntake("validate-crds", g.validate, validateBytes, maxTimeout, g.unfinished)
	return g
}

// Explainer serves the mutating webhook, which warns of what the API server is about to refuse and never denies.
func (g *Guard) Explainer() http.Handler { return g.explainer }

// Enforcer serves the validating webhook, which enforces the policy, to a caller that is known to be the API server.
func (g *Guard) Enforcer() http.Handler { return g.enforcer }

// UntrustedEnforcer serves the validating webhook to any other caller. It reads no stored object.
func (g *Guard) UntrustedEnforcer() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.enforcer.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), untrustedKey{}, true)))
	})
}

type untrustedKey struct{}

// Idle reports whether no review of a CRD has been under way for a while, so that background work delays nobody.
func (g *Guard) Idle() bool { return g.explainer.idle() && g.enforcer.idle() }
