package upgrade

import (
	"context"
	"fmt"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

var deletionWaiting = &pass.Check{
	Name:     "crd-deletion-waiting",
	Severity: check.Warning,
	Summary:  "The deletion of a CRD has been asked for, and has not finished.",
	Explanation: "Either crdguard denies it, which the garbage collector and `helm uninstall` tell no one, or the CRD " +
		"waits for the finalizers of its objects, and no new object can be created.",
	Example: "# Installed\nmetadata: {deletionTimestamp: \"2026-01-01T00:00:00Z\"}",
	Remedy:  "Decide whether the objects should go. The finding has the command for either answer.",
}

func auditDeletion(ctx context.Context, installed *crd.CRD, cluster Cluster) []check.Finding {
	definition, name := installed.Definition(), installed.Name()
	if definition.DeletionTimestamp != nil {
		f := deletionWaiting.New("the CRD is being deleted, and waits until its objects are gone")
		f.CRD, f.Note = name, "the API server refuses to create objects of the kind"
		f.Help = "start the controller that removes their finalizers; to see those: " +
			"kubectl get " + name + " --all-namespaces -o custom-columns=:metadata.namespace,:metadata.name,:metadata.finalizers"
		f.SetCause("finalizers")
		return []check.Finding{f}
	}

	if cluster.DeniedDeletion == nil {
		return nil
	}
	evidence := cluster.DeniedDeletion(ctx, installed)
	if evidence == "" {
		return nil
	}
	f := deletionWaiting.New("a deletion of the CRD is held up: " + evidence)
	f.CRD, f.Note = name, "it would delete all the CRD's objects; the garbage collector tries again in silence, and Helm leaves its release uninstalling"
	f.Help = fmt.Sprintf("to see the denial, and the command that accepts it: kubectl delete crd %s --dry-run=server", name)
	if len(definition.OwnerReferences) > 0 {
		f.Help += fmt.Sprintf(`; to keep the CRD: kubectl patch crd %s --type=merge -p '{"metadata":{"ownerReferences":null}}'`, name)
	}
	f.SetCause("denied")
	return []check.Finding{f}
}
