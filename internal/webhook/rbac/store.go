package rbac

import (
	"cmp"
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
	Help: "Times that the stored objects of a CRD were listed to review an update or a deletion.",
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
		definition := stored.Definition()
		err := s.confirm(ctx, definition)
		switch {
		case err != nil:
		case !everServed(definition):
			return
		case !apihelpers.HasServedCRDVersion(definition, version):
			err = apierrors.NewNotFound(resourceOf(definition), version)
		default:
			err = s.list(ctx, stored, version, size, yield)
		}
		if err != nil {
			yield(upgrade.Page{Remaining: -1}, err)
		}
	}
}

// confirm makes sure that the request is about an installed CRD, so that a made-up one cannot widen the role.
func (s *Store) confirm(ctx context.Context, claimed *apiextensionsv1.CustomResourceDefinition) error {
	if !namesAgree(claimed) {
		return errNotInstalled
	}
	actual := &metav1.PartialObjectMetadata{}
	actual.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	err := s.Live.Get(ctx, client.ObjectKey{Name: claimed.Name}, actual)
	if apierrors.IsNotFound(err) || err == nil && actual.UID != claimed.UID {
		return errNotInstalled
	}
	return err
}

// list waits for the API server to catch up with a new CRD or a new grant. Passing faults are the pager's to retry.
func (s *Store) list(ctx context.Context, stored *crd.CRD, version string, size int, yield func(upgrade.Page, error) bool) error {
	giveUp := time.Now().Add(patience)
	for {
		err := s.attempt(ctx, stored, version, size, yield)
		needsGrant := apierrors.IsForbidden(err) && s.Role != nil && listable(stored.Definition())
		if !needsGrant && !apierrors.IsNotFound(err) {
			return err
		}
		if needsGrant {
			// A conflict with another replica's write is worth another round too.
			err = cmp.Or(s.Role.grant(ctx, stored.Definition()), err)
		}
		if time.Now().After(giveUp) || !pause(ctx) {
			return err
		}
	}
}

// attempt returns an error only if it has yielded nothing, so that another attempt repeats no object.
func (s *Store) attempt(ctx context.Context, stored *crd.CRD, version string, size int, yield func(upgrade.Page, error) bool) error {
	first := true
	for page, err := range s.Objects.Pages(ctx, stored, version, size) {
		if err != nil && first {
			return err
		}
		first = false
		if !yield(page, err) {
			break
		}
	}
	return nil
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
