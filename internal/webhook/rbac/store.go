package rbac

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

const (
	// patience is how long the API server gets to catch up with a new CRD or a new grant.
	patience      = 5 * time.Second
	retryInterval = 100 * time.Millisecond
)

var errNotInstalled = errors.New("the CRD in the request is not the one that is installed")

var lists = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
	Name: "crdguard_object_lists_total",
	Help: "Times that the stored objects of a CRD were listed to judge an update or a deletion.",
})

// Store is an upgrade.Store for CRDs that came in an admission request, and may be only a moment old.
type Store struct {
	// Objects does the listing.
	Objects upgrade.Store
	// Live reads from the API server, not from a cache.
	Live client.Reader
	// Role is nil if the rights are fixed.
	Role *Role
}

// Pages implements upgrade.Store.
func (s *Store) Pages(ctx context.Context, stored *crd.CRD, version string, size int) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		lists.Inc()
		for giveUp := time.Now().Add(patience); ; {
			err := s.attempt(ctx, stored, version, size, yield)
			if err == nil {
				return
			}
			again, err := s.remedy(ctx, stored.Definition(), err)
			if !again || time.Now().After(giveUp) || !pause(ctx) {
				yield(upgrade.Page{Remaining: -1}, err)
				return
			}
		}
	}
}

// attempt returns an error only if it has yielded nothing, so that another attempt repeats no object.
func (s *Store) attempt(ctx context.Context, stored *crd.CRD, version string, size int, yield func(upgrade.Page, error) bool) error {
	if err := s.confirm(ctx, stored.Definition()); err != nil {
		return err
	}
	if !everServed(stored.Definition()) {
		return nil
	}
	first := true
	for page, err := range s.Objects.Pages(ctx, stored, version, size) {
		if err != nil && first {
			return err
		}
		if first = false; !yield(page, err) {
			break
		}
	}
	return nil
}

// confirm makes sure that the request is about an installed CRD. A webhook cannot tell who calls it,
// and a made-up request must neither widen the role nor learn about objects.
func (s *Store) confirm(ctx context.Context, claimed *apiextensionsv1.CustomResourceDefinition) error {
	actual := &metav1.PartialObjectMetadata{}
	actual.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	err := s.Live.Get(ctx, client.ObjectKey{Name: resourceOf(claimed).String()}, actual)
	if apierrors.IsNotFound(err) || err == nil && actual.UID != claimed.UID {
		return errNotInstalled
	}
	return err
}

// everServed is false for a CRD that can have no objects. Established stays true once it has been.
func everServed(definition *apiextensionsv1.CustomResourceDefinition) bool {
	return apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established) ||
		apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.NamesAccepted)
}

// remedy does what it can about a failed list. It reports whether trying again may help, and the error to give if not.
func (s *Store) remedy(ctx context.Context, definition *apiextensionsv1.CustomResourceDefinition, cause error) (bool, error) {
	if apierrors.IsForbidden(cause) && s.Role != nil {
		if err := s.Role.grant(ctx, definition); err != nil {
			return true, err
		}
		return true, cause
	}
	return apierrors.IsNotFound(cause) || apierrors.IsTooManyRequests(cause) || apierrors.IsServiceUnavailable(cause) ||
		utilnet.IsConnectionRefused(cause) || utilnet.IsProbableEOF(cause), cause
}

// pause reports false if ctx ends first.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(retryInterval):
		return true
	case <-ctx.Done():
		return false
	}
}
