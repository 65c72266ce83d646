package upgrade

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdguard/crdguard/internal/core/listerror"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var objectsUnreadable = &pass.Check{
	Name:     "stored-objects-unreadable",
	Severity: check.Error,
	Summary:  "The API server cannot read or convert a CRD's stored objects.",
	Explanation: "The conversion webhook fails, or an object is stored in a version that the CRD has lost. One such object " +
		"fails the whole list, for controllers, backups, the garbage collector and the deletion of a namespace.",
	Example: `# Installed
spec:
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {namespace: default, name: absent}
---
# Unreadable`,
	Remedy: "Repair the webhook, or put the version back with `crdguard apply`. Then run `crdguard migrate`.",
}

// unreadable returns the finding for a list of a version that failed. If the fault is not with the CRD or its
// objects, ok is false.
func unreadable(v *schema.Version, err error) (f check.Finding, ok bool) {
	name := v.CRD.Name()
	var tag, reason, help string
	switch listerror.CauseOf(err) {
	case listerror.ConversionFails:
		tag, reason = "conversion", "the conversion webhook fails"
		help = "start the webhook, or correct spec.conversion and run: crdguard apply FILE"
		if len(v.CRD.Definition.Status.StoredVersions) > 1 {
			help += "; then: crdguard migrate " + name
		}
	case listerror.VersionGone:
		tag, reason = "version", "some are stored in a version that the CRD does not have"
		help = "put the version back in spec.versions and run: crdguard apply FILE; then: crdguard migrate " + name
	case listerror.Corrupt:
		tag, reason = "corrupt", "the API server cannot decrypt or decode some"
		help = "restore the API server's encryption key, or etcd from a backup; then: crdguard migrate " + name
	default:
		return f, false
	}
	f = objectsUnreadable.New(fmt.Sprintf("the stored objects cannot be read as %s: %s", v.Name, reason))
	f.CRD, f.Version, f.Help = name, v.Name, help
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		f.Note = "the API server says: " + text.Cut(text.OneLine(status.ErrStatus.Message), 500)
	}
	f.SetCause(tag)
	return f, true
}
