// Package writer changes CRDs and their objects in a cluster. It has no way to delete either.
// Only cmd/crdguard may link it: the pod writes no custom resource.
package writer

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Client reads and writes one cluster. It is safe for concurrent use.
type Client struct {
	*cluster.Client

	release crd.Release
	rest    *rest.RESTClient
}

// New returns a client that takes CRDs as the release does. It makes no request.
func New(reader *cluster.Client, config *rest.Config, release crd.Release) (*Client, error) {
	config = dynamic.ConfigFor(config)
	// Callers bound their own concurrency, and the API server's flow control does the rest.
	config.QPS, config.RateLimiter = -1, nil
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("set up the connection to the cluster: %w", err)
	}
	return &Client{Client: reader, release: release, rest: client}, nil
}

// Mode says whether a write takes effect.
type Mode int8

const (
	// Persist is a real write.
	Persist Mode = iota
	// DryRun takes a write through admission, validation and conversion, and stores nothing.
	DryRun
)

// send writes a body as JSON, and returns the object that the API server answers with.
func send(ctx context.Context, request *rest.Request, manager string, body any, mode Mode) (map[string]any, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request = request.Param("fieldManager", manager).Body(encoded)
	if mode == DryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	return receive(ctx, request)
}

func (c *Client) put() *rest.Request {
	return c.rest.Put().SetHeader("Content-Type", runtime.ContentTypeJSON)
}

// overloadPatience is how long a request is repeated while the API server answers 429.
const overloadPatience = 5 * time.Minute

func receive(ctx context.Context, request *rest.Request) (map[string]any, error) {
	started := time.Now()
	response := request.Do(ctx)
	// client-go repeats a request only ten times, and only if it was told how long to wait.
	for apierrors.IsTooManyRequests(response.Error()) && time.Since(started) < overloadPatience {
		if err := Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
		response = request.Do(ctx)
	}
	if err := response.Error(); err != nil {
		return nil, err
	}
	body, err := response.Raw()
	if err != nil {
		return nil, err
	}
	var object map[string]any
	err = json.Unmarshal(body, &object)
	return object, err
}

// IsRefusal reports whether an error is the API server's answer, and not a failure to get one.
func IsRefusal(err error) bool {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && !apierrors.IsUnauthorized(err) && !apierrors.IsTooManyRequests(err)
}

// Sleep waits for a while, or until the context ends.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
