package admission

import (
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// answer is a verdict in words. It is small however many findings there were, and holds no part of a CRD.
type answer struct {
	response  admission.Response
	hasErrors bool
	// reasons is what the Event of a denial may say.
	reasons  string
	findings map[findingKind]int
}

type findingKind struct {
	check    string
	severity check.Severity
}

func checkNames(findings map[findingKind]int) string {
	names := sets.New[string]()
	for kind := range findings {
		names.Insert(kind.check)
	}
	return strings.Join(sets.List(names), ",")
}

func isError(finding check.Finding) bool { return finding.Severity == check.Error }

func countKinds(findings []check.Finding) map[findingKind]int {
	counts := map[findingKind]int{}
	for i := range findings {
		counts[findingKind{findings[i].Check, findings[i].Severity}]++
	}
	return counts
}

// warningsOnly admits a write, and gives its errors as warnings too.
func warningsOnly(w *crdWrite, findings []check.Finding) answer {
	findings = message.Select(findings)
	return answer{
		response:  admission.Allowed("").WithWarnings(message.Warnings(w.name(), findings)...),
		hasErrors: slices.ContainsFunc(findings, isError),
		findings:  countKinds(findings),
	}
}

// enforce applies the policy's mode to the findings of a write.
//
// A denial is a 403. After a 422 or a 409, `kubectl apply --force` and Flux's `force` delete the CRD.
func enforce(w *crdWrite, findings []check.Finding) answer {
	findings = message.Select(findings)
	errs := slices.DeleteFunc(slices.Clone(findings), func(finding check.Finding) bool { return !isError(finding) })
	if len(errs) == 0 {
		return warningsOnly(w, findings)
	}
	if w.engine.Policy.Mode == engine.Warn {
		result := warningsOnly(w, findings)
		result.response.AuditAnnotations = map[string]string{decisionWouldDeny: checkNames(countKinds(errs))}
		return result
	}
	warnings := message.Warnings(w.name(), findings[len(errs):])
	return answer{
		response:  admission.Denied(message.Denial(w.operation, w.name(), errs)).WithWarnings(warnings...),
		hasErrors: true,
		reasons:   message.Reasons(errs),
		findings:  countKinds(findings),
	}
}

// tryAgain is a refusal that client-go, and so kubectl and Helm, retry by themselves.
func tryAgain() admission.Response {
	var response admission.Response
	response.Result = &metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests,
		Message: errBusy.Error() + "; try again", Details: &metav1.StatusDetails{RetryAfterSeconds: 2},
	}
	return response
}

// unreviewed lets a request through with a warning that says why it was not reviewed.
func unreviewed(reason error) admission.Response {
	line := message.Line(reason.Error())
	response := admission.Allowed("").WithWarnings("crdguard let this through unreviewed: " + line)
	response.AuditAnnotations = map[string]string{decisionUnreviewed: line}
	return response
}

// unexplained does not warn, since the validating webhook is still to answer.
func unexplained(reason error) admission.Response {
	response := unreviewed(reason)
	response.Warnings = nil
	return response
}
