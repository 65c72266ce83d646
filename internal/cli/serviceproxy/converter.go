// Package serviceproxy calls a CRD's conversion webhook through the API server's Service proxy. It connects
// to nothing but the API server, and changes nothing in the cluster.
package serviceproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// maxAnswerBytes is several times the largest object that an API server takes.
const maxAnswerBytes = 16 << 20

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
	known := slices.IndexFunc(conversion.ConversionReviewVersions, func(name string) bool { return name == "v1" || name == "v1beta1" })
	if known < 0 {
		return nil, fmt.Errorf("the conversion webhook takes no known ConversionReview: %w", errors.ErrUnsupported)
	}

	sent := &unstructured.Unstructured{Object: object}
	// The two versions of a ConversionReview have the same fields.
	request := &apiextensionsv1.ConversionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.GroupName + "/" + conversion.ConversionReviewVersions[known], Kind: "ConversionReview"},
		Request: &apiextensionsv1.ConversionRequest{
			UID: uuid.NewUUID(), DesiredAPIVersion: to.APIVersion(), Objects: []runtime.RawExtension{{Object: sent}},
		},
	}
	response, err := c.post(ctx, conversion.ClientConfig.Service, request)
	if err != nil {
		return nil, err
	}
	return convertedObject(response, sent, to)
}

func (c *Converter) post(ctx context.Context, service *apiextensionsv1.ServiceReference, request *apiextensionsv1.ConversionReview) (*apiextensionsv1.ConversionResponse, error) {
	// The CRD comes from a file, and a path with ".." would lead out of the proxy, to any of the API server's own.
	port := ptr.Deref(service.Port, 443)
	faults := webhook.ValidateWebhookService(field.NewPath("service"), service.Namespace, service.Name, service.Path, port)
	if len(faults) > 0 {
		return nil, fmt.Errorf("%w: %w", faults.ToAggregate(), errors.ErrUnsupported)
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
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
	defer stream.Close()

	answer, err := io.ReadAll(io.LimitReader(stream, maxAnswerBytes))
	if err != nil {
		return nil, fmt.Errorf("read the conversion webhook's answer: %w", err)
	}
	var review apiextensionsv1.ConversionReview
	if err := json.Unmarshal(answer, &review); err != nil {
		return nil, fmt.Errorf("the conversion webhook's answer is no ConversionReview: %w", err)
	}
	checksUID := request.APIVersion == apiextensionsv1.SchemeGroupVersion.String()
	if review.Response == nil || checksUID && review.Response.UID != request.Request.UID {
		return nil, errors.New("the conversion webhook's answer has no response to the request")
	}
	return review.Response, nil
}

// isProxyFault reports whether the proxy is closed to the user, or has no way to the Service. It dials a pod,
// while the API server's own calls go to the cluster IP or external name, so those may still work.
func isProxyFault(err error) bool {
	fromAPIServer := !apierrors.IsUnexpectedServerError(err)
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || fromAPIServer && apierrors.IsServiceUnavailable(err)
}

// convertedObject holds an answer to the API server's conditions, and takes of its metadata what the API server does.
func convertedObject(response *apiextensionsv1.ConversionResponse, sent *unstructured.Unstructured, to *schema.Version) (map[string]any, error) {
	if response.Result.Status != metav1.StatusSuccess {
		return nil, fmt.Errorf("the conversion webhook failed: %s", response.Result.Message)
	}
	if len(response.ConvertedObjects) != 1 {
		return nil, fmt.Errorf("the conversion webhook returned %d objects for one", len(response.ConvertedObjects))
	}
	converted := &unstructured.Unstructured{}
	if err := converted.UnmarshalJSON(response.ConvertedObjects[0].Raw); err != nil {
		return nil, errors.New("the conversion webhook returned something other than an object")
	}
	if converted.GetAPIVersion() != to.APIVersion() {
		return nil, fmt.Errorf("the conversion webhook returned %s when asked for %s", converted.GetAPIVersion(), to.APIVersion())
	}
	if identityOf(converted) != identityOf(sent) {
		return nil, errors.New("the conversion webhook changed an object's kind, namespace, name or UID")
	}

	original, _ := sent.Object["metadata"].(map[string]any)
	returned, _ := converted.Object["metadata"].(map[string]any)
	metadata := map[string]any{}
	maps.Copy(metadata, original)
	for _, key := range []string{"labels", "annotations"} {
		delete(metadata, key)
		if returned[key] != nil {
			metadata[key] = returned[key]
		}
	}
	converted.Object["metadata"] = metadata
	return converted.Object, nil
}

func identityOf(object *unstructured.Unstructured) [4]string {
	return [4]string{object.GetKind(), object.GetNamespace(), object.GetName(), string(object.GetUID())}
}
