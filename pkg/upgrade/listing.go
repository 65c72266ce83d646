package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/tally"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/crd"
)

// pageSize is kubectl's.
const pageSize = 500

var (
	errNoStore       = errors.New("the stored objects were not supplied")
	errServesNothing = errors.New("the CRD serves no version, so its objects cannot be listed")
)

// listing is one list of the stored objects, and how far it got.
type listing struct {
	store   Store
	crd     *crd.CRD
	version *schema.Version

	read int
	// unread counts the objects after those, or is -1 if that is not known.
	unread int64
	// err says why the list ended early. It is nil if it did not, or if the reader stopped.
	err error
}

func (l *listing) objects(ctx context.Context) iter.Seq[map[string]any] {
	return func(yield func(map[string]any) bool) {
		l.unread = -1
		if l.store == nil {
			l.err = errNoStore
			return
		}
		for page, err := range l.store.Pages(ctx, l.crd, l.version.Name, pageSize) {
			if err != nil {
				l.fail(ctx, err)
				return
			}
			for i, object := range page.Items {
				if ctx.Err() != nil {
					l.fail(ctx, ctx.Err())
					return
				}
				l.read++
				l.unread = -1
				if page.Remaining >= 0 {
					l.unread = page.Remaining + int64(len(page.Items)-i-1)
				}
				if !yield(object) {
					return
				}
			}
		}
		l.unread = 0
	}
}

func (l *listing) fail(ctx context.Context, err error) {
	if !l.version.Served && apierrors.IsNotFound(err) {
		err = errServesNothing
	}
	l.err = cmp.Or(ctx.Err(), err)
}

func isTimeout(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// shortfall ends a sentence with why not all objects were read. It is empty if they were.
func (l *listing) shortfall(o Options) string {
	switch {
	case l.err == nil:
		return ""
	case errors.Is(l.err, errNoStore):
		return cmp.Or(o.Cluster.NoObjects, errNoStore.Error())
	case errors.Is(l.err, errServesNothing):
		return errServesNothing.Error()
	case o.HideObjects:
		return "the stored objects could not all be read" // The cause may name one.
	case !isTimeout(l.err):
		return "the stored objects could not be read: " + text.OneLine(l.err.Error())
	case l.unread > 0:
		return fmt.Sprintf("the time ran out after %d of %s", l.read, tally.Stored(l.read+int(l.unread)))
	default:
		return "the time ran out after " + tally.Stored(l.read)
	}
}

// follower reads a second list of the same objects in step with a first. A cluster gives both in etcd's order
// of keys, and either may lack an object that is created or deleted meanwhile.
type follower struct {
	list *listing
	next func() (map[string]any, bool)
	stop func()
	// current is the object that was read last, until it is matched.
	current map[string]any
	ended   bool
}

func follow(ctx context.Context, list *listing) *follower {
	next, stop := iter.Pull(list.objects(ctx))
	return &follower{list: list, next: next, stop: stop}
}

// find returns the object of the second list that is the same as one of the first, or nil.
func (f *follower) find(object map[string]any) map[string]any {
	for !f.ended && (f.current == nil || storageKey(f.current) < storageKey(object)) {
		var more bool
		f.current, more = f.next()
		f.ended = !more
	}
	if f.ended || storageKey(f.current) != storageKey(object) {
		return nil
	}
	found := f.current
	f.current = nil
	if resourceVersion(found) != resourceVersion(object) {
		return nil
	}
	return found
}

func storageKey(object map[string]any) string {
	named := unstructured.Unstructured{Object: object}
	return path.Join(named.GetNamespace(), named.GetName())
}

func resourceVersion(object map[string]any) string {
	return (&unstructured.Unstructured{Object: object}).GetResourceVersion()
}
