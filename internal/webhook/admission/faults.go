package admission

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/webhook/crdindex"
	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

const (
	// recentFor spans the two webhooks' calls for one write, and a client's retries of it.
	recentFor = time.Minute
	// maxRemembered keeps a result with very many findings from staying in memory.
	maxRemembered = 200
)

// faults is the costly part of a verdict that does not depend on the cluster. It holds no schema.
type faults struct {
	findings []check.Finding
	// next and stored are outlines, which spare a create from being decoded again to look for name conflicts.
	next, stored      *apiextensionsv1.CustomResourceDefinition
	convertsByWebhook bool
}

type faultsKey struct {
	judge  *engine.Engine
	digest [sha256.Size]byte
}

// key leaves out the metadata and status that the API server fills in between the two webhooks.
func (r *review) key() faultsKey {
	hash := sha256.New()
	for _, m := range r.manifests() {
		fmt.Fprintf(hash, "%q %q %q %d ", m.Metadata.Name, m.Metadata.Labels, m.Metadata.Annotations, len(m.Spec))
		hash.Write(m.Spec)
	}
	return faultsKey{r.judge, [sha256.Size]byte(hash.Sum(nil))}
}

// findFaults joins the search for a review's faults, or begins it if takeWorker succeeds.
func (g *Guard) findFaults(ctx context.Context, r *review, takeWorker func() bool) (*task[faults], error) {
	key := r.key()
	if known, ok := g.recent.Get(key); ok {
		return known.(*task[faults]), nil
	}
	if err := g.reserve(ctx, r); err != nil {
		return nil, err
	}
	if !takeWorker() {
		return nil, errBusy
	}
	search := start(ctx, r, g.releaseWorker, func(next, stored *crd.CRD) (faults, error) {
		found := faults{findings: message.Select(r.judge.Faults(next, stored)), next: crdindex.Outline(next.Definition()), convertsByWebhook: schema.Of(next).ConvertsByWebhook()}
		if stored != nil {
			found.stored = crdindex.Outline(stored.Definition())
		}
		if len(found.findings) > maxRemembered {
			g.recent.Remove(key)
		}
		for i := range found.findings {
			// No answer has room for a witness, and one can be megabytes.
			found.findings[i].Witness, found.findings[i].Claim = nil, nil
		}
		return found, nil
	})
	g.recent.Add(key, search, recentFor)
	return search, nil
}

func (g *Guard) releaseWorker() { g.workers.Release(1) }
