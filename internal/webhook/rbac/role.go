// Package rbac gives the webhook the right to list custom resources, and lists them.
package rbac

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/crdguard/crdguard/internal/webhook/crdindex"
)

const (
	// settleDelay lets a burst of new CRDs share one write.
	settleDelay = time.Second
	// repairInterval is how soon an edit of the role by someone else is undone. Watching the role would take more rights.
	repairInterval = time.Minute
)

// Role is the ClusterRole that holds list on the installed CRDs, and nothing else.
type Role struct {
	name   string
	client client.Client
	// writing keeps this replica's requests from failing each other's writes.
	writing sync.Mutex
}

// NewRole returns the keeper of an existing ClusterRole. The client must not be cached.
func NewRole(live client.Client, name string) *Role { return &Role{name: name, client: live} }

// Keep holds the role to exactly the CRDs in the index until ctx ends. One replica at a time should call it.
func (r *Role) Keep(ctx context.Context, index *crdindex.Index) error {
	c, err := controller.NewUnmanaged("reader-role", controller.Options{
		Reconciler: reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			if err := r.update(ctx, func(resources) resources { return listableIn(index) }); err != nil {
				return reconcile.Result{}, err
			}
			return reconcile.Result{RequeueAfter: repairInterval}, nil
		}),
		Logger:             log.FromContext(ctx),
		RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](settleDelay, repairInterval),
		SkipNameValidation: new(true), // Each term of a leader has a controller of this name.
	})
	if err != nil {
		return err
	}
	changes := source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(reconcile.Request{})
		return index.Notify(ctx, func(string) { queue.AddAfter(reconcile.Request{}, settleDelay) })
	})
	if err := c.Watch(changes); err != nil {
		return err
	}
	return c.Start(ctx)
}

func listableIn(index *crdindex.Index) resources {
	found := resources{}
	for _, outline := range index.Outlines() {
		if listable(outline) {
			found.Insert(resourceOf(outline))
		}
	}
	return found
}

// grant adds one CRD, for a request that cannot wait for Keep.
func (r *Role) grant(ctx context.Context, definition *apiextensionsv1.CustomResourceDefinition) error {
	return r.update(ctx, func(held resources) resources { return held.Insert(resourceOf(definition)) })
}

func (r *Role) update(ctx context.Context, change func(held resources) resources) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var role rbacv1.ClusterRole
		if err := r.client.Get(ctx, client.ObjectKey{Name: r.name}, &role); err != nil {
			return err
		}
		wanted := rulesFor(change(heldBy(role.Rules)))
		if equality.Semantic.DeepEqual(role.Rules, wanted) {
			return nil
		}
		role.Rules = wanted
		return r.client.Update(ctx, &role)
	})
	if err != nil {
		return fmt.Errorf("updating the ClusterRole %s: %w", r.name, err)
	}
	return nil
}

func heldBy(rules []rbacv1.PolicyRule) resources {
	held := resources{}
	for _, rule := range rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				held.Insert(runtimeschema.GroupResource{Group: group, Resource: resource})
			}
		}
	}
	return held
}

// rulesFor returns one rule for each API group, in a fixed order.
func rulesFor(wanted resources) []rbacv1.PolicyRule {
	plurals := map[string][]string{}
	for resource := range wanted {
		plurals[resource.Group] = append(plurals[resource.Group], resource.Resource)
	}
	var rules []rbacv1.PolicyRule
	for _, group := range slices.Sorted(maps.Keys(plurals)) {
		slices.Sort(plurals[group])
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: plurals[group], Verbs: []string{"list"}})
	}
	return rules
}
