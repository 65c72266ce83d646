package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/webhook/message"
)

// serve answers one review through controller-runtime, and counts and times the decision.
func serve(w http.ResponseWriter, r *http.Request, name string, handler admission.Handler) {
	defer prometheus.NewTimer(durations.WithLabelValues(name)).ObserveDuration()
	objects, rest, err := setObjectsAside(w, r)
	if err != nil {
		status := int32(http.StatusBadRequest)
		if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		answerUnread(w, r, name, "", admission.Errored(status, err))
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(rest))

	decision := decisionMalformed // unless the review gets as far as the handler
	webhook := admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		request.Object, request.OldObject = objects.Object, objects.OldObject
		response := withoutForceTriggers(handleOrRecover(ctx, handler, request))
		decision = decisionOf(&response)
		return response
	})}
	webhook.ServeHTTP(w, r)
	evaluations.WithLabelValues(name, decision).Inc()
}

// handleOrRecover turns a panic into a warning. controller-runtime would turn it into a denial, which
// failurePolicy: Ignore does not rescue.
func handleOrRecover(ctx context.Context, handler admission.Handler, request admission.Request) (response admission.Response) {
	defer func() {
		if value := recover(); value != nil {
			response = unreviewed(crashed(ctx, value))
		}
	}()
	return handler.Handle(ctx, request)
}

func withoutForceTriggers(response admission.Response) admission.Response {
	if response.Result != nil {
		result := *response.Result
		result.Message = message.WithoutForceTriggers(result.Message)
		response.Result = &result
	}
	var warnings []string
	for _, warning := range response.Warnings {
		warnings = append(warnings, message.WithoutForceTriggers(warning))
	}
	response.Warnings = warnings
	return response
}

// answerUnread answers a review that cannot be given to controller-runtime, or has no room in memory.
func answerUnread(w http.ResponseWriter, r *http.Request, name string, uid types.UID, response admission.Response) {
	evaluations.WithLabelValues(name, decisionOf(&response)).Inc()
	response.UID = uid
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Response: &response.AdmissionResponse,
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(review); err != nil {
		log.FromContext(r.Context()).Error(err, "Cannot send an answer", "webhook", name)
	}
}
