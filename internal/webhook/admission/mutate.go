package admission

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/core/mutation"
)

// objectWrite is a create or update with its objects decoded.
type objectWrite struct {
	admission.Request
	object map[string]any
	// old is nil on a create.
	old map[string]any
}

// mutator turns a mutation into an admission handler. It denies nothing that an API server sends: where it
// cannot do its job, it admits the object unchanged and warns.
type mutator func(context.Context, objectWrite) mutation.Result

func (mutate mutator) Handle(ctx context.Context, request admission.Request) admission.Response {
	if request.SubResource != "" || (request.Operation != admissionv1.Create && request.Operation != admissionv1.Update) {
		return admission.Allowed("")
	}
	r, err := decodeWrite(request)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	result := mutate(ctx, r)

	response := admission.Allowed("")
	for _, warning := range result.Warnings {
		response.Warnings = append(response.Warnings, "crdguard: "+warning)
	}
	for _, step := range result.Apply(r.object) {
		response.Patches = append(response.Patches, jsonpatch.NewOperation(step.Op, jsonPointer(step.At), step.Value))
	}
	return response
}

func decodeWrite(request admission.Request) (r objectWrite, err error) {
	r.Request = request
	if r.object, err = decodeObject(request.Object.Raw); err != nil {
		return r, fmt.Errorf("request.object: %w", err)
	}
	if request.Operation == admissionv1.Update {
		if r.old, err = decodeObject(request.OldObject.Raw); err != nil {
			return r, fmt.Errorf("request.oldObject: %w", err)
		}
	}
	return r, nil
}

func decodeObject(raw []byte) (object map[string]any, err error) {
	if len(raw) > 0 {
		err = json.Unmarshal(raw, &object)
	}
	if err == nil && object == nil {
		err = errors.New("it is missing")
	}
	return object, err
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func jsonPointer(keys []string) string {
	var pointer strings.Builder
	for _, key := range keys {
		pointer.WriteString("/" + pointerEscapes.Replace(key))
	}
	return pointer.String()
}
