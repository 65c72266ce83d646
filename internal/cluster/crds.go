package cluster

import (
	"context"
	"fmt"
	"iter"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/pkg/upgrade"
)

const (
	crdPageSize  = 50
	namePageSize = 500
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

func (c *Client) crdRequest() *rest.Request {
	return c.rest.Get().AbsPath("apis", "apiextensions.k8s.io", "v1").Resource("customresourcedefinitions")
}

// CRD returns the manifest of an installed CRD. If there is none, apierrors.IsNotFound holds for the error.
func (c *Client) CRD(ctx context.Context, name string) (map[string]any, error) {
	var manifest map[string]any
	if err := fetch(ctx, c.crdRequest().Name(name), &manifest); err != nil {
		return nil, fmt.Errorf("read the CRD %s: %w", name, err)
	}
	return manifest, nil
}

// CRDs pages through the manifests of the installed CRDs.
func (c *Client) CRDs(ctx context.Context) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		for page, err := range c.pages(ctx, "CRDs", c.crdRequest, crdPageSize) {
			// The items of a list of a built-in kind do not say what they are.
			for _, item := range page.Items {
				item["apiVersion"], item["kind"] = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
			}
			if !yield(page, err) {
				return
			}
		}
	}
}

// CRDNames returns the names of the installed CRDs, without fetching their schemas.
func (c *Client) CRDNames(ctx context.Context) ([]string, error) {
	request := func() *rest.Request { return c.crdRequest().SetHeader("Accept", metadataOnly) }
	var names []string
	for page, err := range c.pages(ctx, "CRDs", request, namePageSize) {
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			names = append(names, (&unstructured.Unstructured{Object: item}).GetName())
		}
	}
	return names, nil
}
