package admission

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime"
)

// reviewObjects are nearly all of a review. controller-runtime would scan them four times only to hand them on
// as bytes, which takes as long as a third of the review of a CRD.
type reviewObjects struct {
	Object    runtime.RawExtension `json:"object,omitzero"`
	OldObject runtime.RawExtension `json:"oldObject,omitzero"`
}

// setObjectsAside reads a review, and returns its objects and the JSON of the rest.
func setObjectsAside(w http.ResponseWriter, r *http.Request) (objects reviewObjects, rest []byte, err error) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxBody)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody)); err != nil {
		return objects, nil, fmt.Errorf("cannot read a review of at most %d MiB: %w", maxBody>>20, err)
	}
	var review struct {
		Request struct {
			reviewObjects
			Rest jsontext.Value `json:",embed"` //nolint:staticcheck // The linter knows only the options of encoding/json.
		} `json:"request"`
		Rest jsontext.Value `json:",embed"` //nolint:staticcheck // The linter knows only the options of encoding/json.
	}
	if err := json.Unmarshal(body.Bytes(), &review, lenient); err != nil {
		return objects, nil, fmt.Errorf("the body is not an AdmissionReview in JSON: %w", err)
	}
	objects, review.Request.reviewObjects = review.Request.reviewObjects, reviewObjects{}
	rest, err = json.Marshal(review, lenient)
	return objects, rest, err
}
