package audit

import (
	"fmt"
	"slices"
	"strings"

	eventsv1 "k8s.io/api/events/v1"

	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/pkg/check"
)

// newEvent sums up an outcome. Its name stands for that, so that a restart or a new leader cannot post
// the same news twice.
func newEvent(o *outcome, identity string) *eventsv1.Event {
	reason, note := describe(o)
	var key strings.Builder
	fmt.Fprint(&key, o.subject.UID, reason)
	if o.skipped == nil {
		for i := range o.findings {
			fmt.Fprintf(&key, "%s %q", o.findings[i].Severity, o.findings[i].Identity())
		}
	}
	event := message.Event{
		CRD: o.subject.Name, UID: o.subject.UID, Key: key.String(),
		Controller: "crdguard.io/audit", Instance: identity, Action: "Audit", Reason: reason, Note: note,
	}
	return event.Object()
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
