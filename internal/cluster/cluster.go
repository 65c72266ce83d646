// Package cluster reads CRDs and their objects from an API server. It never writes.
package cluster

import (
	"context"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/json"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Client reads from one cluster. It is safe for concurrent use.
//
// It speaks plain REST, since the typed clients slow a program's start and the dynamic one decodes each
// list several times.
type Client struct {
	// BeforeDecode, if set before the first list, is shown the JSON of each page, and may wait until there is
	// memory for its values. Its error ends the list.
	BeforeDecode func(ctx context.Context, items []jsontext.Value) error

	rest *rest.RESTClient
}

// New returns a client. It makes no request.
func New(config *rest.Config) (*Client, error) {
	statusOnly := runtime.NewScheme()
	metav1.AddToGroupVersion(statusOnly, runtimeschema.GroupVersion{Version: "v1"})

	config = rest.CopyConfig(config)
	config.ContentConfig = rest.ContentConfig{
		ContentType:          runtime.ContentTypeJSON,
		NegotiatedSerializer: serializer.NewCodecFactory(statusOnly).WithoutConversion(),
	}
	// Callers bound their own concurrency, and the API server's flow control does the rest.
	config.QPS, config.RateLimiter = -1, nil
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("set up the connection to the cluster: %w", err)
	}
	return &Client{rest: client}, nil
}

// Release returns the known release closest to the one that the API server behaves as.
func (c *Client) Release(ctx context.Context) (crd.Release, error) {
	_, release, err := c.Version(ctx)
	return release, err
}

// Version returns the version that the API server gives, such as v1.34.3, and its Release.
func (c *Client) Version(ctx context.Context) (string, crd.Release, error) {
	var info version.Info
	if err := fetch(ctx, c.rest.Get().AbsPath("version"), &info); err != nil {
		return "", 0, fmt.Errorf("read the cluster's version: %w", err)
	}
	parsed, err := utilversion.ParseGeneric(info.GitVersion)
	if err != nil {
		return "", 0, fmt.Errorf("read the cluster's version: %w", err)
	}
	release := schema.NearestRelease(parsed.Minor())
	// A server that emulates an earlier release offers that one's CEL libraries, and is otherwise its own release.
	if minor, err := strconv.ParseUint(info.MinCompatibilityMinor, 10, 16); err == nil {
		release = release.CompatibleWith(uint(minor))
	}
	return info.GitVersion, release, nil
}

// ServiceExists reports whether the cluster has the Service.
func (c *Client) ServiceExists(ctx context.Context, namespace, name string) (bool, error) {
	request := c.rest.Get().AbsPath("api", "v1").Namespace(namespace).Resource("services").Name(name)
	switch err := request.Do(ctx).Error(); {
	case apierrors.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("read the Service %s/%s: %w", namespace, name, err)
	}
	return true, nil
}

// Resource asks discovery about a kind. It returns nil if the cluster does not serve it.
func (c *Client) Resource(ctx context.Context, kind runtimeschema.GroupVersionKind) (*metav1.APIResource, error) {
	if len(rest.IsValidPathSegmentName(kind.Group)) > 0 {
		return nil, nil
	}
	var list metav1.APIResourceList
	err := fetch(ctx, c.rest.Get().AbsPath(groupPath(kind.Group)).Resource(kind.Version), &list)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("discover %s: %w", kind.GroupVersion(), err)
	}
	for i, resource := range list.APIResources {
		// Subresources such as pods/status repeat their parent's kind.
		if resource.Kind == kind.Kind && len(rest.IsValidPathSegmentName(resource.Name)) == 0 {
			return &list.APIResources[i], nil
		}
	}
	return nil, nil
}

func groupPath(group string) string {
	if group == "" {
		return "api"
	}
	return "apis/" + group
}

// fetch decodes the response into result.
func fetch(ctx context.Context, request *rest.Request, result any) error {
	response := request.Do(ctx)
	if err := response.Error(); err != nil {
		return err
	}
	body, err := response.Raw()
	if err != nil {
		return err
	}
	return json.Unmarshal(body, result)
}
