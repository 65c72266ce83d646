// Package conversion runs a conversion webhook for tests, and stands in for the API server's Service proxy.
//
// The webhook converts any kind. It calls spec.size of v1 spec.replicas in every other version, and
// carries all other fields over.
package conversion

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/crdguard/crdguard/test/controlplane"
)

// Behaviour is how the webhook answers.
type Behaviour int32

const (
	// Faithful returns every value.
	Faithful Behaviour = iota
	// Lossy drops spec.note on the way from v1 to another version.
	Lossy
	// LossyBack drops spec.note on the way to v1.
	LossyBack
	// Down answers 503.
	Down
)

const (
	port = 9443
	path = "/convert"
)

// Webhook is a running conversion webhook behind a Service. It starts out Faithful.
type Webhook struct {
	Namespace, Name string
	// CABundle is the PEM that the API server needs to trust the webhook.
	CABundle []byte

	behaviour atomic.Int32
}

// New creates a Service in a namespace that exists, and answers on its cluster IP until the test ends.
func New(tb testing.TB, plane *controlplane.Plane, namespace, name string) *Webhook {
	tb.Helper()
	w := &Webhook{Namespace: namespace, Name: name}
	server, err := w.start(tb, plane)
	if err != nil {
		tb.Fatalf("starting a conversion webhook: %v", err)
	}
	tb.Cleanup(server.Close)
	return w
}

func (w *Webhook) start(tb testing.TB, plane *controlplane.Plane) (*httptest.Server, error) {
	tb.Helper()
	core, err := corev1client.NewForConfig(plane.Config)
	if err != nil {
		return nil, err
	}
	service, err := core.Services(w.Namespace).Create(tb.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: w.Name},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "https", Port: port}}},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey(w.Name+"."+w.Namespace+".svc", nil, nil)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	w.CABundle = certificate
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: w}, TLS: &tls.Config{Certificates: []tls.Certificate{pair}}}
	server.StartTLS()
	return server, nil
}

// Set changes how the webhook answers.
func (w *Webhook) Set(behaviour Behaviour) { w.behaviour.Store(int32(behaviour)) }

// Conversion returns the spec.conversion of a CRD that uses the webhook.
func (w *Webhook) Conversion() map[string]any {
	return map[string]any{"strategy": "Webhook", "webhook": map[string]any{
		"conversionReviewVersions": []any{"v1"},
		"clientConfig": map[string]any{
			"caBundle": base64.StdEncoding.EncodeToString(w.CABundle),
			"service":  map[string]any{"namespace": w.Namespace, "name": w.Name, "path": path, "port": int64(port)},
		},
	}}
}

// ServeHTTP answers a ConversionReview. The zero Webhook can serve as a handler with no cluster.
func (w *Webhook) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	behaviour := Behaviour(w.behaviour.Load())
	if behaviour == Down {
		http.Error(response, "the conversion webhook is down", http.StatusServiceUnavailable)
		return
	}
	review, err := answer(request, behaviour)
	if err != nil {
		http.Error(response, err.Error(), http.StatusBadRequest)
		return
	}
	response.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(response).Encode(review) // A caller that has hung up needs no answer.
}

func answer(request *http.Request, behaviour Behaviour) (*apiextensionsv1.ConversionReview, error) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
		return nil, err
	}
	if review.Request == nil {
		return nil, errors.New("the review has no request")
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for i, raw := range review.Request.Objects {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			return nil, fmt.Errorf("object %d: %w", i, err)
		}
		convert(object, review.Request.DesiredAPIVersion, behaviour)
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Object: object})
	}
	return &apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response}, nil
}

func convert(object *unstructured.Unstructured, apiVersion string, behaviour Behaviour) {
	fromV1, toV1 := strings.HasSuffix(object.GetAPIVersion(), "/v1"), strings.HasSuffix(apiVersion, "/v1")
	object.SetAPIVersion(apiVersion)
	spec, ok := object.Object["spec"].(map[string]any)
	if !ok || fromV1 == toV1 {
		return
	}
	oldName, newName := "size", "replicas"
	if toV1 {
		oldName, newName = newName, oldName
	}
	if value, found := spec[oldName]; found {
		spec[newName] = value
		delete(spec, oldName)
	}
	if behaviour == Lossy && fromV1 || behaviour == LossyBack && toV1 {
		delete(spec, "note")
	}
}
