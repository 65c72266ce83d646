package message

import (
	"crypto/sha256"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// maxNote is the API server's limit, in bytes.
const maxNote = 1024

// Event is a warning about a CRD.
type Event struct {
	CRD string
	UID types.UID
	// Key decides the Event's name. The API server refuses a second Event with the same key, from any replica.
	Key string
	// Controller and Instance say who reports it.
	Controller, Instance string
	Action, Reason, Note string
}

// Object returns the Event to create. Those about cluster-scoped objects live in the namespace default.
func (e *Event) Object() *eventsv1.Event {
	digest := sha256.Sum256([]byte(e.Key))
	return &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprintf("crdguard.%x", digest[:16])},
		Regarding: corev1.ObjectReference{
			APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition", Name: e.CRD, UID: e.UID,
		},
		EventTime: metav1.NowMicro(), ReportingController: e.Controller, ReportingInstance: e.Instance,
		Type: corev1.EventTypeWarning, Action: e.Action, Reason: e.Reason, Note: text.Cut(e.Note, maxNote),
	}
}

// Reasons gives the checks and places behind a denial, for its Event. Whoever reads Events may have no right
// to list the objects, so it holds no name or count of them, and no token.
func Reasons(errs []check.Finding) string { return text.Cut(listPlaces(errs), maxNote/2) }

// DenialNote is the note of a denial's Event.
func DenialNote(operation admissionv1.Operation, name, user, reasons string) string {
	more := "`crdguard diff --cluster` on the manifest shows more."
	if operation == admissionv1.Delete {
		more = fmt.Sprintf("`kubectl delete crd %s --dry-run=server` shows the whole denial.", nameForShell(name))
	}
	return fmt.Sprintf("crdguard denied the %s by %s: %s. %s", noun(operation), text.Shorten(text.Printable(user)), reasons, more)
}
