// Package admission answers the API server's reviews: those of CRDs, and those of the two mutations.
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
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// These bound the memory and the processors that reviews can take, however many arrive.
const (
	// The bodies of reviews: those of CRDs from the API server, those of CRDs from anyone, and those to mutate.
	trustedBodyBytes  = 8 << 20
	openBodyBytes     = 4 << 20
	mutationBodyBytes = 8 << 20

	// What is decoded from them and from the cluster. Whatever needs more than a whole budget runs alone.
	crdMemory      = 160 << 20
	objectMemory   = 96 << 20
	mutationMemory = 64 << 20

	maxWorkers      = 4
	maxLists        = 4
	maxEarlyReviews = 256
)

// explainPatience is short because an explanation is a courtesy, and a burst needs the time for verdicts.
const explainPatience = 500 * time.Millisecond

// errBusy says that a review could not be finished in time, through no fault of the CRD's.
var errBusy = errors.New("crdguard is too busy to review this in time")

// Creator is the part of a client that asks for SubjectAccessReviews and writes Events.
type Creator interface {
	Create(ctx context.Context, object client.Object, options ...client.CreateOption) error
}

// Options connects a Guard to the policy and the cluster.
type Options struct {
	// Engine returns the engine in force. Work is shared only between reviews that get the same one.
	Engine func() *engine.Engine
	// Neighbours returns the installed CRDs that hold a name of the given one, which has no versions.
	Neighbours func(context.Context, *apiextensionsv1.CustomResourceDefinition) []*apiextensionsv1.CustomResourceDefinition
	// Cluster and API are used for trusted callers. Cluster.Objects should call ReserveObjects.
	Cluster upgrade.Cluster
	API     Creator
	// Instance names this replica in Events.
	Instance string
	// Stopping reports whether the server has begun to shut down.
	Stopping func() bool
	// MemoryLimit, in bytes, refuses a CRD that would need more. Zero refuses none.
	MemoryLimit int64
}

// Guard holds what the webhooks share. The review of a CRD waits for these in order: room for its body, memory
// for the CRDs, a worker, and then in place of the worker a list and memory for the objects.
type Guard struct {
	options Options

	trustedRoom, openRoom, mutationRoom     *room
	crdMemory, objectMemory, mutationMemory *semaphore.Weighted
	workers, lists                          *semaphore.Weighted

	earlyReviews *cache.LRUExpireCache
	activity     activity
}

// NewGuard returns a Guard that is ready to serve.
func NewGuard(options Options) *Guard {
	return &Guard{
		options:        options,
		trustedRoom:    newRoom(trustedBodyBytes, 32),
		openRoom:       newRoom(openBodyBytes, 16),
		mutationRoom:   newRoom(mutationBodyBytes, 256),
		crdMemory:      semaphore.NewWeighted(crdMemory),
		objectMemory:   semaphore.NewWeighted(objectMemory),
		mutationMemory: semaphore.NewWeighted(mutationMemory),
		workers:        semaphore.NewWeighted(int64(min(max(runtime.GOMAXPROCS(0), 2), maxWorkers))),
		lists:          semaphore.NewWeighted(maxLists),
		earlyReviews:   cache.NewLRUExpireCache(maxEarlyReviews),
	}
}

// Explainer serves the mutating webhook, which warns of what the API server is about to refuse and never denies.
// It tells nothing of the cluster, so anyone may call it.
func (g *Guard) Explainer() http.Handler {
	return g.activity.track(&intake{
		name: "mutate-crds", handler: admission.HandlerFunc(g.explain), turnAway: unexplained,
		room: g.openRoom, patience: explainPatience, stopping: g.options.Stopping,
	})
}

// Enforcer serves the validating webhook, which enforces the policy, to a caller that is known to be the API server.
func (g *Guard) Enforcer() http.Handler { return g.enforcer(g.validateTrusted, g.trustedRoom) }

// UntrustedEnforcer serves the validating webhook to any other caller. It reads no stored object, takes
// nobody's word for who the user is, and writes nothing to the cluster.
func (g *Guard) UntrustedEnforcer() http.Handler { return g.enforcer(g.validateUntrusted, g.openRoom) }

func (g *Guard) enforcer(handler admission.HandlerFunc, room *room) http.Handler {
	return g.activity.track(&intake{
		name: "validate-crds", handler: handler, turnAway: g.unfinished,
		room: room, patience: maxTimeout, stopping: g.options.Stopping,
	})
}

// Mutation serves one of the mutations of other objects. It never waits for the review of a CRD.
func (g *Guard) Mutation(name string, handler admission.Handler) http.Handler {
	return &intake{
		name: name, handler: g.withinMutationMemory(handler), turnAway: unreviewed,
		room: g.mutationRoom, patience: maxTimeout, stopping: g.options.Stopping,
	}
}

// Idle reports whether no review of a CRD has been under way for a while, so that background work delays nobody.
func (g *Guard) Idle() bool { return g.activity.idle() }
