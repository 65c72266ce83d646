package admission

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

const maxCauses = 20

// The keys under which the API server's audit log gets what a response alone does not show.
const (
	wouldDenyKey = "would-deny"
	unjudgedKey  = "unjudged"
)

func isError(finding check.Finding) bool { return finding.Severity == check.Error }

func checkNames(findings []check.Finding) string {
	names := make([]string, len(findings))
	for i := range findings {
		names[i] = findings[i].Check
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}

// verdict turns selected findings into an answer.
func verdict(mode engine.Mode, name string, findings []check.Finding) admission.Response {
	errs := slices.DeleteFunc(slices.Clone(findings), func(finding check.Finding) bool { return !isError(finding) })
	if len(errs) > 0 && mode == engine.Enforce {
		return denial(name, errs).WithWarnings(message.Warnings(name, findings[len(errs):])...)
	}
	response := admission.Allowed("").WithWarnings(message.Warnings(name, findings)...)
	if len(errs) > 0 {
		response.AuditAnnotations = map[string]string{wouldDenyKey: checkNames(errs)}
	}
	return response
}

// denial gives each finding twice: for a 422, kubectl prints only the causes and Helm only the message.
func denial(name string, errs []check.Finding) admission.Response {
	var causes []metav1.StatusCause
	for _, finding := range errs[:min(len(errs), maxCauses)] {
		causes = append(causes, metav1.StatusCause{Type: metav1.CauseTypeFieldValueInvalid, Field: message.Place(&finding), Message: message.Describe(&finding)})
	}
	if len(errs) > maxCauses {
		causes = append(causes, metav1.StatusCause{Type: metav1.CauseTypeFieldValueInvalid, Field: message.WholeCRD, Message: message.Omitted(len(errs) - maxCauses)})
	}
	var message strings.Builder
	fmt.Fprintf(&message, "the CRD %s is refused:", name)
	for _, cause := range causes {
		fmt.Fprintf(&message, "\n* %s: %s", cause.Field, cause.Message)
	}
	return refusal(metav1.Status{
		Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: message.String(),
		Details: &metav1.StatusDetails{Group: apiextensionsv1.GroupName, Kind: crdKind, Name: name, Causes: causes},
	})
}

// tryAgain is a refusal that client-go, and so kubectl and Helm, retry by themselves.
func tryAgain() admission.Response {
	return refusal(metav1.Status{
		Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests, Message: errBusy.Error() + "; try again",
		Details: &metav1.StatusDetails{RetryAfterSeconds: 2},
	})
}

func refusal(status metav1.Status) admission.Response {
	var response admission.Response
	status.Status = metav1.StatusFailure
	response.Result = &status
	return response
}

// unjudged lets a request through with a warning that says why it was not judged.
func unjudged(reason error) admission.Response {
	text := message.Line(reason.Error())
	response := admission.Allowed("").WithWarnings("crdguard let this through unjudged: " + text)
	response.AuditAnnotations = map[string]string{unjudgedKey: text}
	return response
}

// unexplained does not warn, since the validating webhook is still to answer.
func unexplained(reason error) admission.Response {
	response := unjudged(reason)
	response.Warnings = nil
	return response
}
