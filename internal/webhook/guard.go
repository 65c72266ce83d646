package webhook

import (
	"cmp"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/internal/webhook/admission"
	"github.com/crdguard/crdguard/internal/webhook/rbac"
)

// handlers answer the four webhooks.
type handlers struct {
	mutateCRDs, mutateNamespace, mutateChangeCause http.Handler
	// validateCRDsTrusted reads stored objects, and believes what a review says about its user.
	validateCRDsTrusted http.Handler
	// validateCRDsUntrusted does neither, and is for a caller that may not be the API server.
	validateCRDsUntrusted http.Handler
}

// newGuard needs the replica's policy, index and role.
func (r *replica) newGuard(reader *cluster.Client) *admission.Guard {
	reader.BeforeDecode = admission.ReserveObjects
	objects := reader.Upgrade()
	objects.Objects = &rbac.Store{Objects: objects.Objects, Live: r.live, Role: r.role}
	hostname, _ := os.Hostname()
	return admission.NewGuard(admission.Options{
		Engine: r.policy.Current, Neighbours: r.index.Neighbours, Cluster: objects,
		API: r.live, Instance: cmp.Or(hostname, "crdguard"), Stopping: r.drain.begun.Load,
		// A negative value only reads the limit. The collector needs the last quarter to work in.
		MemoryLimit: debug.SetMemoryLimit(-1) / 4 * 3,
	})
}

// newHandlers needs the replica's guard.
func (r *replica) newHandlers() (handlers, error) {
	namespaces, err := admission.NewNamespaceMutator(r.mutations, r.config)
	if err != nil {
		return handlers{}, err
	}
	return handlers{
		mutateCRDs:            r.guard.Explainer(),
		validateCRDsTrusted:   r.guard.Enforcer(),
		validateCRDsUntrusted: r.guard.UntrustedEnforcer(),
		mutateNamespace:       r.guard.Mutation("mutate-namespace", namespaces),
		mutateChangeCause:     r.guard.Mutation("mutate-change-cause", admission.NewChangeCauseMutator(r.mutations)),
	}, nil
}
