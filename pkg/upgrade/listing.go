package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/crd"
)

// pageSize is kubectl's, at which a page of large objects still takes little memory.
const pageSize = 500

// listing says how far the objects of one version were read.
type listing struct {
	checked   int
	remaining int64
	// shortfall says why not all were read. It is empty if they were.
	shortfall string
}

// list shows visit each stored object, until it returns false.
func list(ctx context.Context, store Store, c *crd.CRD, v *schema.Version, size int, visit func(map[string]any) bool) (l listing) {
	if store == nil {
		return listing{shortfall: "the stored objects were not supplied"}
	}
	readAs := readableAs(schema.Of(c), v)
	if readAs == nil {
		return listing{shortfall: "the stored objects could not be read: no version that shows them is served"}
	}
	l.remaining = -1
	for page, err := range store.Pages(ctx, c, readAs.Name, size) {
		if err != nil {
			return l.cutShort(ctx, err)
		}
		for i, object := range page.Items {
			if l.remaining = page.Remaining; l.remaining >= 0 {
				l.remaining += int64(len(page.Items) - i)
			}
			if ctx.Err() != nil {
				return l.cutShort(ctx, ctx.Err())
			}
			l.checked, l.remaining = l.checked+1, l.remaining-1
			if !visit(object) {
				return l
			}
		}
	}
	return l
}

func (l listing) cutShort(ctx context.Context, err error) listing {
	switch {
	case ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded):
		l.shortfall = "the stored objects could not be read: " + text.OneLine(err.Error())
	case l.remaining > 0:
		l.shortfall = fmt.Sprintf("the time ran out after %d of %s", l.checked, objects(l.checked+int(l.remaining)))
	default:
		l.shortfall = "the time ran out after " + objects(l.checked)
	}
	return l
}

// readableAs returns a served version through which objects read as they do in v. With no v, any will do.
func readableAs(c *schema.CRD, v *schema.Version) *schema.Version {
	served := c.Served()
	if v != nil && v.Served {
		return v
	}
	if i := slices.IndexFunc(served, func(other *schema.Version) bool { return v == nil || other.SharesSchema(v) }); i >= 0 {
		return served[i]
	}
	return nil
}
