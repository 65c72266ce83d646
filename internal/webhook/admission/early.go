package admission

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// earlyReviewWait is how long an early review runs for a validating call, which may have gone to another replica.
const earlyReviewWait = defaultTimeout

var errNotEarly = errors.New("the early review was given up")

// earlyReview is the validating webhook's review of a write, begun in the mutating one. It uses the CRDs that
// are decoded there, and runs while the API server validates.
//
// Anyone can begin one, and anyone can get its answer. So it is given up as soon as the engine asks for stored
// objects, and its key holds everything else that the answer depends on.
type earlyReview struct {
	*task
	cancel context.CancelFunc
	// unclaimed cancels the review unless a validating call takes it over first.
	unclaimed *time.Timer
}

type earlyKey struct {
	engine         *engine.Engine
	digest         [sha256.Size]byte
	serviceMissing bool
}

// earlyKey leaves out the new CRD's other metadata, which the API server fills in between the two webhooks
// and on which no verdict depends.
func (w *crdWrite) earlyKey(serviceMissing bool) earlyKey {
	var old []byte
	if w.old != nil {
		old = w.old.raw
	}
	parts := [][]byte{old, []byte(w.next.Metadata.Name), w.next.Metadata.Labels, w.next.Metadata.Annotations, w.next.Status}
	for _, key := range slices.Sorted(maps.Keys(w.next.Spec)) {
		parts = append(parts, []byte(key), w.next.Spec[key])
	}
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:", len(part))
		hash.Write(part)
	}
	return earlyKey{w.engine, [sha256.Size]byte(hash.Sum(nil)), serviceMissing}
}

// startEarlyReview does nothing unless a worker is spare. It takes the CRD's names to be free.
func (g *Guard) startEarlyReview(ctx context.Context, w *crdWrite) context.CancelFunc {
	serviceMissing := conversionServiceMissing(ctx, w.next.outline(), g.options.Cluster)
	key := w.earlyKey(serviceMissing)
	if !g.workers.TryAcquire(1) {
		return func() {}
	}
	// Not from ctx, whose values would keep parts of the request in memory.
	ctx, cancel := context.WithCancel(context.Background())
	review := &earlyReview{cancel: cancel, unclaimed: time.AfterFunc(earlyReviewWait, cancel)}
	review.task = startTask(ctx, w, g.releaseWorker, func() (answer, error) {
		request, err := w.request(engine.Validating)
		if err != nil {
			return answer{}, errNotEarly
		}
		request.Cluster = upgrade.Cluster{
			Objects:       cancellingStore{cancel},
			ServiceExists: func(context.Context, string, string) (bool, error) { return !serviceMissing, nil },
		}
		verdict := w.engine.Review(ctx, request)
		if ctx.Err() != nil {
			return answer{}, errNotEarly
		}
		return enforce(w, verdict.Findings), nil
	})
	g.earlyReviews.Add(key, review, earlyReviewWait)
	return cancel
}

// claimEarlyReview waits for the early review of a write, and reports whether there was one that got to an answer.
func (g *Guard) claimEarlyReview(ctx context.Context, key earlyKey) (answer, bool) {
	found, exists := g.earlyReviews.Get(key)
	if !exists {
		return answer{}, false
	}
	g.earlyReviews.Remove(key)
	review := found.(*earlyReview)
	review.unclaimed.Stop()
	defer review.cancel()
	result, err := review.wait(ctx)
	return result, err == nil
}

// conversionServiceMissing reports whether a CRD names a conversion Service that is known not to exist.
func conversionServiceMissing(ctx context.Context, outline *apiextensionsv1.CustomResourceDefinition, cluster upgrade.Cluster) bool {
	conversion := outline.Spec.Conversion
	if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return false
	}
	service := conversion.Webhook.ClientConfig.Service
	if service == nil || cluster.ServiceExists == nil {
		return false
	}
	exists, err := cluster.ServiceExists(ctx, service.Namespace, service.Name)
	return err == nil && !exists
}

// cancellingStore ends the review that asks it for objects.
type cancellingStore struct{ cancel context.CancelFunc }

func (s cancellingStore) Pages(context.Context, *crd.CRD, string, int) iter.Seq2[upgrade.Page, error] {
	s.cancel()
	return failedList(errNotEarly)
}
