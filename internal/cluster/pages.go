package cluster

import (
	"context"
	"fmt"
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// unknownCount is upgrade.Page's Remaining until the API server has told it.
const unknownCount = -1

// Upgrade returns what the review of an update needs to know of this cluster.
func (c *Client) Upgrade() upgrade.Cluster {
	return upgrade.Cluster{Objects: c, ServiceExists: c.ServiceExists}
}

// Pages lists a CRD's objects in all namespaces. A page has at most size objects, and at most 256 KiB of
// JSON unless it is one object. It implements upgrade.Store.
func (c *Client) Pages(ctx context.Context, of *crd.CRD, version string, size int) iter.Seq2[upgrade.Page, error] {
	return c.PagesIn(ctx, metav1.NamespaceAll, of, version, size)
}

// PagesIn is Pages for one namespace. Objects of a cluster-scoped kind are listed all the same.
func (c *Client) PagesIn(ctx context.Context, namespace string, of *crd.CRD, version string, size int) iter.Seq2[upgrade.Page, error] {
	spec := &of.Definition().Spec
	request := func() *rest.Request {
		return c.rest.Get().AbsPath("apis", spec.Group, version).NamespaceIfScoped(namespace, schema.Of(of).Namespaced()).Resource(spec.Names.Plural)
	}
	return c.pages(ctx, of.Name(), request, size)
}

// pages reads ahead while the consumer works, but decodes only the page that the consumer asks for, since
// decoded values can take forty times the memory of their JSON. A list that does not reach its end yields an error.
func (c *Client) pages(ctx context.Context, what string, request func() *rest.Request, size int) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		fail := func(err error) {
			yield(upgrade.Page{Remaining: unknownCount}, fmt.Errorf("list %s: %w", what, err))
		}

		list := newLister(request, size)
		var listErr error
		go func() {
			defer close(list.batches)
			listErr = list.run(ctx)
		}()

		decoder := pageDecoder{remaining: unknownCount, delivered: sets.New[types.NamespacedName]()}
		for batch := range list.batches {
			list.readAhead.Release(batch.weight())
			if c.BeforeDecode != nil {
				if err := c.BeforeDecode(ctx, batch.items); err != nil {
					fail(err)
					return
				}
			}
			page, err := decoder.decode(batch)
			if err != nil {
				fail(err)
				return
			}
			if !yield(page, nil) {
				return
			}
		}
		if listErr != nil {
			fail(listErr)
		}
	}
}

// pageDecoder turns the batches of one list into pages, in which each object appears once.
type pageDecoder struct {
	remaining int64
	// delivered names the objects that a repeated request could bring again.
	delivered sets.Set[types.NamespacedName]
}

func (d *pageDecoder) decode(b batch) (upgrade.Page, error) {
	objects := make([]map[string]any, 0, len(b.items))
	for _, item := range b.items {
		var object unstructured.Unstructured
		if err := json.Unmarshal(item, &object.Object); err != nil {
			return upgrade.Page{}, err
		}
		name := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
		if b.mayRepeat && d.delivered.Has(name) {
			continue
		}
		d.delivered.Insert(name)
		objects = append(objects, object.Object)
	}

	switch {
	case b.end != nil:
		d.remaining = remainingAfter(b.end)
	case d.remaining > int64(len(objects)):
		d.remaining -= int64(len(objects))
	default:
		d.remaining = unknownCount
	}
	if b.end != nil && !b.mayRepeat {
		clear(d.delivered)
	}
	return upgrade.Page{Items: objects, Remaining: d.remaining}, nil
}

func remainingAfter(response *metav1.ListMeta) int64 {
	switch {
	case response.Continue == "":
		return 0
	case response.RemainingItemCount != nil:
		return *response.RemainingItemCount
	}
	return unknownCount
}
