package admission

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// maxBody has room for an old and a new object of the 3 MiB that the API server takes.
const maxBody = 7 << 20

// lenient accepts what Kubernetes' own decoder does.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// readRequest takes the place of controller-runtime's decoding, which scans a review four times and so
// costs as much as judging it.
func readRequest(w http.ResponseWriter, r *http.Request) (admission.Request, error) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxBody)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody)); err != nil {
		return admission.Request{}, fmt.Errorf("reading a review of at most %d MiB: %w", maxBody>>20, err)
	}
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(body.Bytes(), &review, lenient); err != nil {
		return admission.Request{}, fmt.Errorf("the body is not an AdmissionReview in JSON: %w", err)
	}
	if review.Request == nil {
		return admission.Request{}, errors.New("the review has no request")
	}
	return admission.Request{AdmissionRequest: *review.Request}, nil
}

// skimUID reads a review to its end and keeps only its UID, which is empty if the review is malformed.
func skimUID(body io.Reader) types.UID {
	var review struct {
		Request struct {
			UID types.UID `json:"uid"`
		} `json:"request"`
	}
	_ = json.UnmarshalRead(io.LimitReader(body, maxBody), &review, lenient)
	return review.Request.UID
}

// respond counts an answer and sends it.
func respond(w http.ResponseWriter, webhook string, response *admission.Response) {
	evaluations.WithLabelValues(webhook, decisionOf(response)).Inc()
	w.Header().Set("Content-Type", "application/json")
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Response: &response.AdmissionResponse,
	}
	if err := stdjson.NewEncoder(w).Encode(review); err != nil {
		log.Log.Error(err, "Cannot send an answer", "webhook", webhook)
	}
}
