package writer

import (
	"context"
	"iter"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// ObjectManager is the field manager of every write of a custom resource.
const ObjectManager = "crdguard-migrate"

const pageSize = 500

// Object is a custom resource.
type Object = unstructured.Unstructured

// NameOf returns "namespace/name" or "name", as findings name objects.
func NameOf(object *Object) string { return path.Join(object.GetNamespace(), object.GetName()) }

// Objects lists a CRD's objects through a served version. A list that does not reach its end yields an error.
func (c *Client) Objects(ctx context.Context, of *CRD, version string) iter.Seq2[*Object, error] {
	return func(yield func(*Object, error) bool) {
		// A page that expires with no token to go on from starts the list again, for as long as that gets further.
		after := ""
		for {
			last, err := c.objectsAfter(ctx, of, version, after, yield)
			if err == nil {
				return
			}
			if !apierrors.IsResourceExpired(err) || last == after {
				yield(nil, err)
				return
			}
			after = last
		}
	}
}

// objectsAfter yields the objects whose name sorts after the given one, which is the order of a paged list.
// It returns the last name that it got to.
func (c *Client) objectsAfter(ctx context.Context, of *CRD, version, after string, yield func(*Object, error) bool) (string, error) {
	last := after
	for page, err := range c.Pages(ctx, of.CRD, version, pageSize) {
		if err != nil {
			return last, err
		}
		for _, item := range page.Items {
			object := &Object{Object: item}
			if NameOf(object) <= after {
				continue
			}
			last = NameOf(object)
			if !yield(object, nil) {
				return last, nil
			}
		}
	}
	return last, nil
}

func objectRequest(request *rest.Request, through *schema.Version, object *Object) *rest.Request {
	spec := &through.CRD.Definition.Spec
	return request.AbsPath("apis", spec.Group, through.Name).
		NamespaceIfScoped(object.GetNamespace(), through.CRD.Namespaced()).Resource(spec.Names.Plural).Name(object.GetName())
}

// ReadAgain returns an object as it is now.
func (c *Client) ReadAgain(ctx context.Context, through *schema.Version, object *Object) (*Object, error) {
	content, err := receive(ctx, objectRequest(c.rest.Get(), through, object))
	return &Object{Object: content}, err
}

// PatchStep is one operation of a JSON patch.
type PatchStep struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// PatchObject has the API server patch an object and store it again. It never creates one.
func (c *Client) PatchObject(ctx context.Context, through *schema.Version, object *Object, steps []PatchStep, mode Mode) (*Object, error) {
	content, err := send(ctx, objectRequest(c.rest.Patch(types.JSONPatchType), through, object), ObjectManager, steps, mode)
	return &Object{Object: content}, err
}
