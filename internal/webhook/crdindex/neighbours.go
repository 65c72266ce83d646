package crdindex

import (
	"context"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdguard/crdguard/pkg/validation"
)

// Neighbours returns the outlines of the other CRDs in a CRD's group, by name, for engine.Request.
// The caller must not change them. It is enough for subject to be an outline.
//
// The index may lag, so each CRD that holds one of the subject's names is read again: one that has just been
// deleted or renamed to make room must not be held against its successor.
func (x *Index) Neighbours(ctx context.Context, subject *apiextensionsv1.CustomResourceDefinition) []*apiextensionsv1.CustomResourceDefinition {
	var neighbours []*apiextensionsv1.CustomResourceDefinition
	for _, other := range x.Group(subject.Spec.Group) {
		if other.Name == subject.Name {
			continue
		}
		if holdsNameOf(other, subject) {
			other = x.readAgain(ctx, other)
		}
		if other != nil && other.DeletionTimestamp == nil {
			neighbours = append(neighbours, other)
		}
	}
	return neighbours
}

// Group returns the outlines of the CRDs in an API group, by name. The caller must not change them.
func (x *Index) Group(group string) []*apiextensionsv1.CustomResourceDefinition {
	objects, _ := x.informer.GetIndexer().ByIndex(byGroup, group) // fails only for an unknown index
	outlines := definitions(objects)
	slices.SortFunc(outlines, func(a, b *apiextensionsv1.CustomResourceDefinition) int { return strings.Compare(a.Name, b.Name) })
	return outlines
}

func holdsNameOf(holder, subject *apiextensionsv1.CustomResourceDefinition) bool {
	return len(validation.Conflicts(subject, []*apiextensionsv1.CustomResourceDefinition{holder})) > 0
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
