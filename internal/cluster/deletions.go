package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/pkg/crd"
)

// DeletionDeniedReason is the reason of the Event that the webhook writes when it denies a CRD's deletion.
const DeletionDeniedReason = "DeletionDenied"

const eventPageSize = 500

// DeniedDeletions returns upgrade.Cluster's DeniedDeletion for one audit. An audit needs no right to read
// Events or owners, so what cannot be read shows nothing.
func (c *Client) DeniedDeletions(ctx context.Context) func(context.Context, *crd.CRD) string {
	deniedLately := sync.OnceValue(func() map[types.UID]bool { return c.deniedLately(ctx) })
	return func(ctx context.Context, installed *crd.CRD) string {
		definition := installed.Definition()
		owners := definition.OwnerReferences
		stays := func(owner metav1.OwnerReference) bool { return !c.ownerIsGone(ctx, owner) }
		switch {
		case len(owners) > 0 && !slices.ContainsFunc(owners, stays):
			return fmt.Sprintf("its owner, the %s %s, is deleted", owners[0].Kind, owners[0].Name)
		case deniedLately()[definition.UID]:
			return "an Event says that crdguard has denied it"
		}
		return ""
	}
}

// deniedLately returns the CRDs that have an Event of a denied deletion. By default an Event lasts an hour.
func (c *Client) deniedLately(ctx context.Context) map[types.UID]bool {
	request := func() *rest.Request {
		return c.rest.Get().AbsPath("apis", "events.k8s.io", "v1").Namespace(metav1.NamespaceDefault).Resource("events").
			Param("fieldSelector", "regarding.kind=CustomResourceDefinition,reason="+DeletionDeniedReason)
	}
	denied := map[types.UID]bool{}
	for page := range c.pages(ctx, "Events", request, eventPageSize) {
		for _, event := range page.Items {
			if uid, _, _ := unstructured.NestedString(event, "regarding", "uid"); uid != "" {
				denied[types.UID(uid)] = true
			}
		}
	}
	return denied
}

// ownerIsGone reports whether the garbage collector takes the owner for a reason to delete its dependents.
func (c *Client) ownerIsGone(ctx context.Context, owner metav1.OwnerReference) bool {
	kind := runtimeschema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	resource, err := c.Resource(ctx, kind)
	// The garbage collector leaves alone a CRD whose owner is namespaced, or of a kind that is not served.
	if err != nil || resource == nil || resource.Namespaced {
		return false
	}
	var found metav1.PartialObjectMetadata
	err = fetch(ctx, c.rest.Get().AbsPath(groupPath(kind.Group), kind.Version).Resource(resource.Name).Name(owner.Name), &found)
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	return found.UID != owner.UID || found.DeletionTimestamp != nil && slices.Contains(found.Finalizers, metav1.FinalizerDeleteDependents)
}
