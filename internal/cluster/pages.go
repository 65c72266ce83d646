package cluster

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// An object can take a kilobyte or a megabyte, and a list can only be limited by count. So the first page
// is short, and each later one is sized by the objects of the one before.
const (
	firstPageSize = 20
	pageBytes     = 4 << 20
)

// Upgrade returns what judging an update needs to know of this cluster.
func (c *Client) Upgrade() upgrade.Cluster {
	return upgrade.Cluster{Objects: c, ServiceExists: c.ServiceExists}
}

// Pages lists a CRD's objects in all namespaces, at most size to a page. It implements upgrade.Store.
func (c *Client) Pages(ctx context.Context, of *crd.CRD, version string, size int) iter.Seq2[upgrade.Page, error] {
	return c.PagesIn(ctx, metav1.NamespaceAll, of, version, size)
}

// PagesIn is Pages for one namespace. Objects of a cluster-scoped kind are listed all the same.
func (c *Client) PagesIn(ctx context.Context, namespace string, of *crd.CRD, version string, size int) iter.Seq2[upgrade.Page, error] {
	spec := &of.Definition().Spec
	request := func() *rest.Request {
		return c.rest.Get().AbsPath("apis", spec.Group, version).NamespaceIfScoped(namespace, schema.Of(of).Namespaced()).Resource(spec.Names.Plural)
	}
	return pages(ctx, of.Name(), request, size)
}

// pages fetches the next page while the consumer works on one. A list that does not reach its end yields an error.
func pages(ctx context.Context, what string, request func() *rest.Request, size int) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		var err error
		fetched := make(chan upgrade.Page)
		go func() {
			defer close(fetched)
			err = list(ctx, request, max(size, 1), fetched)
		}()
		for page := range fetched {
			if !yield(page, nil) {
				return
			}
		}
		if err != nil {
			yield(upgrade.Page{Remaining: -1}, fmt.Errorf("list %s: %w", what, err))
		}
	}
}

func list(ctx context.Context, request func() *rest.Request, size int, out chan<- upgrade.Page) error {
	limit, token := min(size, firstPageSize), ""
	for {
		var body struct {
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []map[string]any `json:"items"`
		}
		bytes, err := fetch(ctx, request().Param("limit", strconv.Itoa(limit)).Param("continue", token), &body)
		if resume := resumeToken(err); resume != "" && resume != token {
			token = resume
			continue
		}
		if err != nil {
			return err
		}
		select {
		case out <- upgrade.Page{Items: body.Items, Remaining: remaining(&body.Metadata)}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if token = body.Metadata.Continue; token == "" {
			return nil
		}
		limit = min(size, max(1, len(body.Items)*(pageBytes>>10)/max(1, bytes>>10)))
	}
}

// resumeToken returns the token with which a list goes on after etcd has compacted its snapshot away.
func resumeToken(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
		return status.ErrStatus.Continue
	}
	return ""
}

func remaining(list *metav1.ListMeta) int64 {
	switch {
	case list.Continue == "":
		return 0
	case list.RemainingItemCount != nil:
		return *list.RemainingItemCount
	}
	return -1
}
