// Package conversionreview writes the API server's request to a conversion webhook, and reads the answer as it does.
package conversionreview

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// maxAnswerBytes is several times the largest object that an API server takes.
const maxAnswerBytes = 16 << 20

// ErrIdentityChanged is why the API server refuses an answer that is otherwise sound.
var ErrIdentityChanged = errors.New("the conversion webhook changed an object's kind, namespace, name or UID")

// Review is the request to convert one object.
type Review struct {
	// Body is the request as JSON.
	Body []byte

	version string
	uid     types.UID
	sent    *unstructured.Unstructured
	to      *schema.Version
}

// New returns a request in the first version of ConversionReview that the CRD's webhook takes, or in v1 if the CRD
// names no webhook. The error wraps errors.ErrUnsupported if no such version is known.
func New(object map[string]any, to *schema.Version) (*Review, error) {
	r := &Review{version: "v1", uid: uuid.NewUUID(), sent: &unstructured.Unstructured{Object: object}, to: to}
	if webhook := to.CRD.Definition.Spec.Conversion.Webhook; webhook != nil {
		known := slices.IndexFunc(webhook.ConversionReviewVersions, func(name string) bool { return name == "v1" || name == "v1beta1" })
		if known < 0 {
			return nil, fmt.Errorf("the conversion webhook takes no known ConversionReview: %w", errors.ErrUnsupported)
		}
		r.version = webhook.ConversionReviewVersions[known]
	}
	var err error
	// The two versions of a ConversionReview have the same fields.
	r.Body, err = json.Marshal(&apiextensionsv1.ConversionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.GroupName + "/" + r.version, Kind: "ConversionReview"},
		Request: &apiextensionsv1.ConversionRequest{
			UID: r.uid, DesiredAPIVersion: to.APIVersion(), Objects: []runtime.RawExtension{{Object: r.sent}},
		},
	})
	return r, err
}

// ReadAnswer returns the object in the webhook's answer, as the webhook wrote it.
func (r *Review) ReadAnswer(body io.Reader) (map[string]any, error) {
	text, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes))
	if err != nil {
		return nil, fmt.Errorf("read the conversion webhook's answer: %w", err)
	}
	var answer apiextensionsv1.ConversionReview
	if err := json.Unmarshal(text, &answer); err != nil {
		return nil, fmt.Errorf("the conversion webhook's answer is no ConversionReview: %w", err)
	}
	response := answer.Response
	switch {
	case response == nil || r.version == "v1" && response.UID != r.uid:
		return nil, errors.New("the conversion webhook's answer has no response to the request")
	case response.Result.Status != metav1.StatusSuccess:
		return nil, fmt.Errorf("the conversion webhook failed: %s", response.Result.Message)
	case len(response.ConvertedObjects) != 1:
		return nil, fmt.Errorf("the conversion webhook returned %d objects for one", len(response.ConvertedObjects))
	}
	returned := &unstructured.Unstructured{}
	if err := returned.UnmarshalJSON(response.ConvertedObjects[0].Raw); err != nil {
		return nil, errors.New("the conversion webhook returned something other than an object")
	}
	if returned.GetAPIVersion() != r.to.APIVersion() {
		return nil, fmt.Errorf("the conversion webhook returned %s when asked for %s", returned.GetAPIVersion(), r.to.APIVersion())
	}
	return returned.Object, nil
}

// Accept returns what the API server makes of the object that ReadAnswer returned, with which it shares values.
// Of the webhook's metadata it takes only labels and annotations.
func (r *Review) Accept(returned map[string]any) (map[string]any, error) {
	if identityOf(&unstructured.Unstructured{Object: returned}) != identityOf(r.sent) {
		return nil, ErrIdentityChanged
	}
	sentMetadata, _ := r.sent.Object["metadata"].(map[string]any)
	returnedMetadata, _ := returned["metadata"].(map[string]any)
	metadata := map[string]any{}
	maps.Copy(metadata, sentMetadata)
	for _, key := range []string{"labels", "annotations"} {
		delete(metadata, key)
		if returnedMetadata[key] != nil {
			metadata[key] = returnedMetadata[key]
		}
	}
	accepted := maps.Clone(returned)
	accepted["metadata"] = metadata
	return accepted, nil
}

func identityOf(object *unstructured.Unstructured) [4]string {
	return [4]string{object.GetKind(), object.GetNamespace(), object.GetName(), string(object.GetUID())}
}
