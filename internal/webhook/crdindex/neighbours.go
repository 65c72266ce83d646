package crdindex

import (
	"context"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdguard/crdguard/internal/core/crdnames"
)

// Neighbours returns the outlines of the other CRDs that hold a name which a CRD claims, for engine.Request.
// The caller must not change them. It is enough for subject to be an outline.
//
// The index may lag, so each is read again: one that has just been deleted or renamed to make room must
// not be held against its successor.
func (x *Index) Neighbours(ctx context.Context, subject *apiextensionsv1.CustomResourceDefinition) []*apiextensionsv1.CustomResourceDefinition {
	holders := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, name := range crdnames.Claimed(subject) {
		objects, _ := x.informer.GetIndexer().ByIndex(byHeldName, name.Key) // fails only for an unknown index
		for _, holder := range definitions(objects) {
			holders[holder.Name] = holder
		}
	}
	delete(holders, subject.Name)

	var neighbours []*apiextensionsv1.CustomResourceDefinition
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		current := x.readAgain(ctx, holders[name])
		if current != nil && current.DeletionTimestamp == nil {
			neighbours = append(neighbours, current)
		}
	}
	return neighbours
}

// readAgain returns nil for a CRD that is gone, and the known outline if the API server does not answer.
func (x *Index) readAgain(ctx context.Context, known *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	whole, err := x.client.Get(ctx, known.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return known
	}
	return Outline(whole)
}
