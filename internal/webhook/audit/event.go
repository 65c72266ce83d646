package audit

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
)

// maxNote is the API server's limit, in bytes.
const maxNote = 1024

// newEvent sums up an outcome. Its name stands for that, so that a restart or a new leader cannot post
// the same news twice.
func newEvent(o *outcome, identity string) *eventsv1.Event {
	reason, note := describe(o)
	digest := sha256.New()
	fmt.Fprint(digest, o.subject.UID, reason)
	if o.skipped == nil {
		for i := range o.findings {
			fmt.Fprintf(digest, "%s %q", o.findings[i].Severity, o.findings[i].Identity())
		}
	}
	return &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprintf("crdguard.%x", digest.Sum(nil)[:16])},
		Regarding: corev1.ObjectReference{
			APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition",
			Name: o.subject.Name, UID: o.subject.UID,
		},
		EventTime: metav1.NowMicro(), ReportingController: "crdguard.io/audit", ReportingInstance: identity,
		Type: corev1.EventTypeWarning, Action: "Audit", Reason: reason,
		Note: text.Cut(note, maxNote),
	}
}

func describe(o *outcome) (reason, note string) {
	if o.skipped != nil {
		return "CRDNotAudited", fmt.Sprintf("Run `crdguard audit %s`. The background audit left this CRD out: %v", o.subject.Name, o.skipped)
	}
	var checks []string
	for i := range o.findings {
		if !slices.Contains(checks, o.findings[i].Check) {
			checks = append(checks, o.findings[i].Check)
		}
	}
	first := &o.findings[0]
	note = fmt.Sprintf("`crdguard audit %s` lists all findings (%d, of %s). The first is at %s: %s",
		o.subject.Name, len(o.findings), strings.Join(checks, ", "), message.Place(first), message.Describe(first))
	if first.Severity == check.Error {
		return "CRDHasErrors", note
	}
	return "CRDHasWarnings", note
}
