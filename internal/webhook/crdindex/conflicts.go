package crdindex

import (
	"context"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Conflicts reports the names of a CRD that other installed CRDs hold.
//
// The index only proposes rivals. Each is read afresh, so that one which has just been deleted or
// renamed to make room is not held against its successor.
func (x *Index) Conflicts(ctx context.Context, judge *engine.Engine, subject *apiextensionsv1.CustomResourceDefinition) []check.Finding {
	sameGroup, _ := x.informer.GetIndexer().ByIndex(byGroup, subject.Spec.Group) // fails only for an unknown index
	others := definitions(sameGroup)
	if len(judge.Conflicts(subject, others)) == 0 {
		return nil
	}
	slices.SortFunc(others, func(a, b *apiextensionsv1.CustomResourceDefinition) int { return strings.Compare(a.Name, b.Name) })

	var rivals []*apiextensionsv1.CustomResourceDefinition
	for i, other := range others {
		if len(judge.Conflicts(subject, others[i:i+1])) == 0 {
			continue
		}
		fresh, err := x.client.Get(ctx, other.Name, metav1.GetOptions{})
		if err == nil {
			other = Outline(fresh)
		}
		if !apierrors.IsNotFound(err) && other.DeletionTimestamp == nil {
			rivals = append(rivals, other)
		}
	}
	return judge.Conflicts(subject, rivals)
}
