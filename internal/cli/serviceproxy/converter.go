// Package serviceproxy calls a CRD's conversion webhook through the API server's Service proxy. It connects
// to nothing but the API server, and changes nothing in the cluster.
package serviceproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/crdguard/crdguard/internal/core/conversionreview"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Converter is an apiserver.Converter for any CRD of one cluster. It is safe for concurrent use.
type Converter struct {
	rest *rest.RESTClient
}

// New returns a converter. It makes no request.
func New(config *rest.Config) (*Converter, error) {
	config = dynamic.ConfigFor(config)
	config.QPS, config.RateLimiter = -1, nil
	config.WarningHandlerWithContext = rest.NoWarnings{}
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("set up the connection to the cluster: %w", err)
	}
	// A redirect would let the webhook choose where the user's credentials go.
	httpClient := *shared
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, &httpClient)
	if err != nil {
		return nil, fmt.Errorf("set up the connection to the cluster: %w", err)
	}
	return &Converter{rest: client}, nil
}

// Convert asks the webhook of the version's CRD. The error wraps errors.ErrUnsupported if the webhook cannot
// be reached this way, which says nothing of whether the API server reaches it.
func (c *Converter) Convert(ctx context.Context, object map[string]any, to *schema.Version) (map[string]any, error) {
	conversion := to.CRD.Definition.Spec.Conversion.Webhook
	if conversion == nil || conversion.ClientConfig == nil || conversion.ClientConfig.Service == nil {
		return nil, fmt.Errorf("the conversion webhook has no Service: %w", errors.ErrUnsupported)
	}
	review, err := conversionreview.New(object, to)
	if err != nil {
		return nil, err
	}
	answer, err := c.post(ctx, conversion.ClientConfig.Service, review.Body)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	returned, err := review.ReadAnswer(answer)
	if err != nil {
		return nil, err
	}
	return review.Accept(returned)
}

func (c *Converter) post(ctx context.Context, service *apiextensionsv1.ServiceReference, body []byte) (io.ReadCloser, error) {
	// The CRD comes from a file, and a path with ".." would lead out of the proxy, to any of the API server's own.
	port := ptr.Deref(service.Port, 443)
	faults := webhook.ValidateWebhookService(field.NewPath("service"), service.Namespace, service.Name, service.Path, port)
	if len(faults) > 0 {
		return nil, fmt.Errorf("%w: %w", faults.ToAggregate(), errors.ErrUnsupported)
	}
	stream, err := c.rest.Post().AbsPath("api", "v1").Namespace(service.Namespace).Resource("services").
		Name(utilnet.JoinSchemeNamePort("https", service.Name, strconv.Itoa(int(port)))).
		SubResource("proxy").Suffix(ptr.Deref(service.Path, "")).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Stream(ctx)
	if err != nil {
		err = fmt.Errorf("call the Service %s/%s: %w", service.Namespace, service.Name, err)
		if isProxyFault(err) {
			return nil, fmt.Errorf("%w: %w", err, errors.ErrUnsupported)
		}
		return nil, err
	}
	return stream, nil
}

// isProxyFault reports whether the proxy is closed to the user, or has no way to the Service. It dials a pod,
// while the API server's own calls go to the cluster IP or external name, so those may still work.
func isProxyFault(err error) bool {
	fromAPIServer := !apierrors.IsUnexpectedServerError(err)
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || fromAPIServer && apierrors.IsServiceUnavailable(err)
}
