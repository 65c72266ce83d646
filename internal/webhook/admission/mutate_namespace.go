package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/core/mutation"
)

// namespaceTimeout leaves time to answer with a warning before the API server gives up on us.
const namespaceTimeout = 2 * time.Second

// NewNamespaceMutator returns the handler that fills in namespaces and inherits from them. The cluster is used only
// for inheritance, which needs `get` on namespaces; without that it may be nil.
func NewNamespaceMutator(options MutationOptions, cluster *rest.Config) (admission.Handler, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	m := &namespaceMutator{options: options}
	if len(options.InheritingKinds) > 0 {
		if cluster == nil {
			return nil, errors.New("inheritance needs a cluster to read namespaces from")
		}
		// There is one read for each create, and the API server has already rationed those.
		unlimited := rest.CopyConfig(cluster)
		unlimited.QPS, unlimited.RateLimiter = -1, nil
		client, err := dynamic.NewForConfig(unlimited)
		if err != nil {
			return nil, fmt.Errorf("making a client for namespaces: %w", err)
		}
		m.namespaces = client.Resource(runtimeschema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
	}
	return mutator(m.mutate), nil
}

type namespaceMutator struct {
	options    MutationOptions
	namespaces dynamic.ResourceInterface
}

func (m *namespaceMutator) mutate(ctx context.Context, r objectWrite) mutation.Result {
	kind := runtimeschema.GroupKind{Group: r.Kind.Group, Kind: r.Kind.Kind}
	if r.Namespace != "" && slices.Contains(m.options.InheritingKinds, kind.String()) {
		return m.inherit(ctx, r)
	}
	return mutation.FillReferences(r.object)
}

func (m *namespaceMutator) inherit(ctx context.Context, r objectWrite) mutation.Result {
	inheritance := m.options.Inheritance
	if r.old != nil || !inheritance.Lacks(r.object) {
		return inheritance.Inherit(r.object, r.old)
	}
	// Not from a cache: a Namespace is often labelled and filled in one apply, and an object inherits only once.
	ctx, cancel := context.WithTimeout(ctx, namespaceTimeout)
	defer cancel()
	namespace, err := m.namespaces.Get(ctx, r.Namespace, metav1.GetOptions{})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot read the namespace to inherit from")
		return mutation.Result{Warnings: []string{"nothing is inherited, because the namespace could not be read; the webhook's log says why"}}
	}
	return inheritance.Inherit(r.object, namespace.Object)
}
