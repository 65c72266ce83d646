// Package crdindex knows which CRDs a cluster has and which names they hold, without keeping their schemas.
package crdindex

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/crdguard/crdguard/internal/core/crdnames"
)

const (
	byHeldName = "held-name"
	// pageSize bounds the schemas in memory while the index is filled.
	pageSize = 20
)

// Index follows the installed CRDs as outlines. It may lag behind the cluster.
type Index struct {
	client   apiextensionsclient.CustomResourceDefinitionInterface
	rest     rest.Interface
	informer cache.SharedIndexInformer
}

// NewIndex returns an index that is empty until Start has filled it.
func NewIndex(config *rest.Config) (*Index, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := apiextensionsclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	x := &Index{client: client.CustomResourceDefinitions(), rest: client.RESTClient()}
	x.informer = cache.NewSharedIndexInformer(
		&cache.ListWatch{ListWithContextFunc: x.list, WatchFuncWithContext: x.watch},
		&apiextensionsv1.CustomResourceDefinition{}, 0,
		cache.Indexers{byHeldName: func(object any) ([]string, error) {
			return crdnames.Keys(crdnames.Held(object.(*apiextensionsv1.CustomResourceDefinition))), nil
		}},
	)
	return x, nil
}

// Start follows the cluster until ctx ends.
func (x *Index) Start(ctx context.Context) error {
	x.informer.RunWithContext(ctx)
	return nil
}

// Filled reports whether the index has seen every CRD once.
func (x *Index) Filled() bool { return x.informer.HasSynced() }

// Outlines returns every CRD's outline. The caller must not change them.
func (x *Index) Outlines() []*apiextensionsv1.CustomResourceDefinition {
	return definitions(x.informer.GetStore().List())
}

// Manifest reads a whole CRD from the API server, as JSON.
func (x *Index) Manifest(ctx context.Context, name string) ([]byte, error) {
	result := x.rest.Get().Resource("customresourcedefinitions").Name(name).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, fmt.Errorf("reading the CRD %s: %w", name, err)
	}
	return result.Raw()
}

// Outline returns a CRD's identity, names, versions and conditions: under a kilobyte of what may be megabytes.
func Outline(whole *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	outline := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{
			Name: whole.Name, UID: whole.UID, ResourceVersion: whole.ResourceVersion, DeletionTimestamp: whole.DeletionTimestamp,
		},
		Spec:   apiextensionsv1.CustomResourceDefinitionSpec{Group: whole.Spec.Group, Names: whole.Spec.Names},
		Status: apiextensionsv1.CustomResourceDefinitionStatus{AcceptedNames: whole.Status.AcceptedNames},
	}
	for i := range whole.Spec.Versions {
		version := &whole.Spec.Versions[i]
		outline.Spec.Versions = append(outline.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{Name: version.Name, Served: version.Served})
	}
	for _, condition := range whole.Status.Conditions {
		outline.Status.Conditions = append(outline.Status.Conditions, apiextensionsv1.CustomResourceDefinitionCondition{Type: condition.Type, Status: condition.Status})
	}
	return outline
}

// list pages by itself. An informer's own list, even with a transform, first holds every schema at once.
func (x *Index) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all := &apiextensionsv1.CustomResourceDefinitionList{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := x.client.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			all.Items = append(all.Items, *Outline(&page.Items[i]))
		}
		if page.Continue == "" {
			all.ResourceVersion = page.ResourceVersion
			return all, nil
		}
		options.Continue = page.Continue
	}
}

func (x *Index) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := x.client.Watch(ctx, options)
	if err != nil {
		return nil, err
	}
	return watch.Filter(events, func(event watch.Event) (watch.Event, bool) {
		if whole, ok := event.Object.(*apiextensionsv1.CustomResourceDefinition); ok && event.Type != watch.Bookmark {
			event.Object = Outline(whole)
		}
		return event, true
	}), nil
}

func definitions(objects []any) []*apiextensionsv1.CustomResourceDefinition {
	typed := make([]*apiextensionsv1.CustomResourceDefinition, len(objects))
	for i, object := range objects {
		typed[i] = object.(*apiextensionsv1.CustomResourceDefinition)
	}
	return typed
}
