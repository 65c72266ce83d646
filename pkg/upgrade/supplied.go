package upgrade

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/replay"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Supplied returns a store of objects from files. It takes each as the CRD would have stored it, and
// passes over those of other kinds.
func Supplied(objects []map[string]any) Store {
	byKind := supplied{}
	for _, object := range objects {
		kind := (&unstructured.Unstructured{Object: object}).GroupVersionKind().GroupKind()
		byKind[kind] = append(byKind[kind], object)
	}
	for _, same := range byKind {
		// A cluster lists in this order, on which reading two lists in step relies.
		slices.SortStableFunc(same, func(a, b map[string]any) int { return strings.Compare(storageKey(a), storageKey(b)) })
	}
	return byKind
}

type supplied map[runtimeschema.GroupKind][]map[string]any

func (s supplied) Pages(ctx context.Context, c *crd.CRD, version string, size int) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		spec := &c.Definition().Spec
		objects := s[runtimeschema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind}]
		var page Page
		var failure error
		for i, object := range objects {
			read, err := storeAndRead(ctx, object, schema.Of(c).Version(version))
			if err != nil {
				failure = replay.WorseFailure(failure, err)
			} else {
				page.Items = append(page.Items, read)
			}
			page.Remaining = int64(len(objects) - i - 1)
			if len(page.Items) >= size || page.Remaining == 0 {
				if !yield(page, nil) {
					return
				}
				page = Page{}
			}
		}
		if failure != nil {
			yield(Page{}, failure)
		}
	}
}

// storeAndRead does not validate, since ratcheting lets a cluster hold objects that are invalid.
func storeAndRead(ctx context.Context, object map[string]any, through *schema.Version) (map[string]any, error) {
	server := apiserver.Server{CRD: through.CRD}
	written, err := server.VersionOf(object)
	if err != nil {
		return nil, replay.MissingVersionsError{(&unstructured.Unstructured{Object: object}).GroupVersionKind().Version}
	}
	stored := runtime.DeepCopyJSON(object)
	written.Root().PruneStored(stored)
	written.Root().ApplyDefaults(stored)
	if written == through && through.Storage && !through.Tree().DefaultsMayBePruned() {
		return stored, nil
	}
	if through.CRD.ConvertsByWebhook() {
		if !written.SharesSchema(through) {
			return nil, unconvertibleError{from: written.Name, to: through.Name}
		}
		stored["apiVersion"] = through.APIVersion()
	}
	stored, err = server.ToStorage(ctx, stored)
	if err != nil {
		return nil, err
	}
	return server.ReadShared(ctx, stored, through)
}

type unconvertibleError struct{ from, to string }

func (e unconvertibleError) Error() string {
	return fmt.Sprintf("only the conversion webhook can turn an object of %s into %s", e.from, e.to)
}

func (unconvertibleError) Unwrap() error { return errors.ErrUnsupported }
