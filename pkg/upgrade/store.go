package upgrade

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Cluster is what is known of the place where a CRD is installed.
type Cluster struct {
	// Objects is nil if the stored objects were not supplied.
	Objects Store
	// NoObjects says why Objects is nil, as in "the stored objects were not supplied", which is the default.
	NoObjects string
	// ServiceExists is nil if that is not known.
	ServiceExists func(ctx context.Context, namespace, name string) (bool, error)
}

// Store gives the objects of a CRD.
type Store interface {
	// Pages lists the objects as they read through one served version. size is a hint. The consumer owns
	// the items, and may stop early.
	Pages(ctx context.Context, c *crd.CRD, version string, size int) iter.Seq2[Page, error]
}

// Page is a part of a list.
type Page struct {
	Items []map[string]any
	// Remaining counts the objects after this page, or is -1 if that is not known.
	Remaining int64
}

// Supplied returns a store of objects from files. It takes each as the CRD would have stored it, and
// passes over those of other kinds.
func Supplied(objects []map[string]any) Store {
	byKind := supplied{}
	for _, object := range objects {
		apiVersion, _ := object["apiVersion"].(string)
		kind, _ := object["kind"].(string)
		group, _, _ := strings.Cut(apiVersion, "/")
		byKind[groupKind{group, kind}] = append(byKind[groupKind{group, kind}], object)
	}
	return byKind
}

type groupKind struct{ group, kind string }

type supplied map[groupKind][]map[string]any

func (s supplied) Pages(_ context.Context, c *crd.CRD, version string, size int) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		objects := s[groupKind{c.Definition().Spec.Group, c.Definition().Spec.Names.Kind}]
		readAs := schema.Of(c).Version(version)
		var page Page
		var failure error
		for i, object := range objects {
			if stored, err := asStored(schema.Of(c), object, readAs); err != nil {
				failure = err
			} else {
				page.Items = append(page.Items, stored)
			}
			if page.Remaining = int64(len(objects) - i - 1); len(page.Items) >= size || page.Remaining == 0 {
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

func asStored(c *schema.CRD, object map[string]any, readAs *schema.Version) (map[string]any, error) {
	apiVersion, _ := object["apiVersion"].(string)
	_, name, _ := strings.Cut(apiVersion, "/")
	written := c.Version(name)
	switch {
	case written == nil:
		return nil, fmt.Errorf("the old CRD has no version %q, in which an object is written", name)
	case c.ConvertsByWebhook() && !written.SharesSchema(readAs):
		return nil, fmt.Errorf("only the conversion webhook can turn an object of %s into %s", name, readAs.Name)
	}
	object = runtime.DeepCopyJSON(object)
	apiserver.Convert(written, object)
	written.Root().ApplyDefaults(object)
	apiserver.Store(written, object, readAs)
	return object, nil
}
