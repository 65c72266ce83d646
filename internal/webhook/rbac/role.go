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
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// keepInterval lets a burst of new CRDs share one write.
	keepInterval = time.Second
	// repairInterval is how soon an edit of the role by someone else is undone.
	repairInterval = time.Minute
)

type resources = sets.Set[runtimeschema.GroupResource]

// Role is the ClusterRole that holds list on the installed CRDs, and nothing else.
type Role struct {
	name   string
	client client.Client
	// writing keeps this replica's requests from failing each other's writes.
	writing sync.Mutex
}

// NewRole returns the keeper of an existing ClusterRole. The client must not be cached.
func NewRole(live client.Client, name string) *Role { return &Role{name: name, client: live} }

// Keep holds the role to exactly the installed CRDs until ctx ends. One replica at a time should call it.
func (r *Role) Keep(ctx context.Context, installed func() []*apiextensionsv1.CustomResourceDefinition) {
	var written resources
	var at time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		wanted := resources{}
		for _, definition := range installed() {
			wanted.Insert(resourceOf(definition))
		}
		if wanted.Equal(written) && time.Since(at) < repairInterval {
			return
		}
		if err := r.update(ctx, func(resources) resources { return wanted }); err != nil {
			log.FromContext(ctx).Error(err, "Cannot keep the reader role")
			return
		}
		written, at = wanted, time.Now()
	}, keepInterval)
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

func resourceOf(definition *apiextensionsv1.CustomResourceDefinition) runtimeschema.GroupResource {
	return runtimeschema.GroupResource{Group: definition.Spec.Group, Resource: definition.Spec.Names.Plural}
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
