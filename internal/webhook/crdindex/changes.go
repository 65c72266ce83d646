package crdindex

import (
	"context"

	"k8s.io/client-go/tools/cache"
)

// Notify calls changed with the name of each CRD that is installed, and then of each that is created, updated
// or deleted, until ctx ends. It returns at once. controller-runtime's source.Informer would never stop calling.
func (x *Index) Notify(ctx context.Context, changed func(name string)) error {
	report := func(object any) {
		name, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(object) // fails only for an object without metadata
		changed(name)
	}
	registration, err := x.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: report, UpdateFunc: func(_, object any) { report(object) }, DeleteFunc: report,
	})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = x.informer.RemoveEventHandler(registration) }) // fails only for another informer's
	return nil
}
