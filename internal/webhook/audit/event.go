package audit

import (
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
)

// maxNote is the API server's limit, in bytes.
const maxNote = 1024

// newEvent sums up a CRD's findings, the most severe first. Its name stands for them, so that a restart
// or a new leader cannot post the same news twice.
func newEvent(definition *apiextensionsv1.CustomResourceDefinition, findings []check.Finding, identity string) *eventsv1.Event {
	digest := sha256.New()
	fmt.Fprint(digest, definition.UID)
	for i := range findings {
		fmt.Fprintf(digest, "%s %q", findings[i].Severity, findings[i].Identity())
	}
	first, reason := &findings[0], "CRDHasWarnings"
	if first.Severity == check.Error {
		reason = "CRDHasErrors"
	}
	note := fmt.Sprintf("`crdguard audit %s` lists all findings (%d). The first is at %s: %s",
		definition.Name, len(findings), message.Place(first), message.Describe(first))
	return &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprintf("crdguard.%x", digest.Sum(nil)[:16])},
		Regarding: corev1.ObjectReference{
			APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition",
			Name: definition.Name, UID: definition.UID,
		},
		EventTime: metav1.NowMicro(), ReportingController: "crdguard.io/audit", ReportingInstance: identity,
		Type: corev1.EventTypeWarning, Action: "Audit", Reason: reason,
		Note: strings.ToValidUTF8(note[:min(len(note), maxNote)], ""),
	}
}
