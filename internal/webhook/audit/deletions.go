package audit

import (
	"context"
	"slices"

	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/pkg/crd"
)

// deniedDeletions follows the Events in which any replica has recorded that it denied the deletion of a CRD.
// A denial changes nothing in the CRD itself.
type deniedDeletions struct{ events cache.Store }

// watchDeniedDeletions calls changed with a CRD's name when such an Event appears or expires, until ctx ends.
func watchDeniedDeletions(ctx context.Context, api cache.Getter, changed func(name string)) deniedDeletions {
	report := func(object any) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		if event, ok := object.(*eventsv1.Event); ok && event.Regarding.Name != "" {
			changed(event.Regarding.Name)
		}
	}
	selector := fields.SelectorFromSet(fields.Set{"regarding.kind": "CustomResourceDefinition", "reason": cluster.DeletionDeniedReason})
	events, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api, "events", metav1.NamespaceDefault, selector),
		ObjectType:    &eventsv1.Event{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: report, DeleteFunc: report},
	})
	go informer.RunWithContext(ctx)
	return deniedDeletions{events: events}
}

// evidence is upgrade.Cluster's DeniedDeletion.
func (d deniedDeletions) evidence(_ context.Context, installed *crd.CRD) string {
	regardsIt := func(event any) bool { return event.(*eventsv1.Event).Regarding.UID == installed.Definition().UID }
	if slices.ContainsFunc(d.events.List(), regardsIt) {
		return "an Event says that crdguard has denied it"
	}
	return ""
}
