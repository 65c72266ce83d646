package crdindex

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdguard/crdguard/test/crdcluster"
)

func TestIndex(t *testing.T) {
	const group, many = "example.com", 2*pageSize + 1
	c := crdcluster.New(t)
	for i := range many {
		crdcluster.Must(t, c.API.Create(t.Context(), crdcluster.Definition("paged.example.com", fmt.Sprintf("things%d", i), fmt.Sprintf("Thing%d", i))))
	}
	index, err := NewIndex(c.Config)
	crdcluster.Must(t, err)
	stopIndex := crdcluster.Background(t, index.Start)
	crdcluster.Eventually(t, func() (bool, any) { return index.Filled(), nil })

	neighbours := func(subject *apiextensionsv1.CustomResourceDefinition) (names []string) {
		for _, neighbour := range index.Neighbours(t.Context(), subject) {
			names = append(names, neighbour.Name)
		}
		return names
	}
	newcomer := crdcluster.Definition(group, "gadgets", "Widget")

	t.Run("it pages through every CRD and keeps no schema", func(t *testing.T) {
		if got := len(index.Outlines()); got != many {
			t.Errorf("%d outlines, want %d", got, many)
		}
		for _, outline := range index.Outlines() {
			if outline.Spec.Versions[0].Schema != nil || outline.ManagedFields != nil {
				t.Fatalf("%s is kept whole", outline.Name)
			}
		}
	})

	t.Run("it tells of installed, new and deleted CRDs", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var told sync.Map
		awaitWord := func(name string) {
			crdcluster.Eventually(t, func() (bool, any) {
				_, found := told.LoadAndDelete(name)
				return found, name
			})
		}
		crdcluster.Must(t, index.Notify(ctx, func(name string) { told.Store(name, true) }))
		awaitWord("things7.paged.example.com")
		passing := c.Install(t, crdcluster.Definition(group, "passers", "Passer"))
		awaitWord(passing.Name)
		crdcluster.Must(t, c.API.Delete(ctx, passing))
		crdcluster.Eventually(t, func() (bool, any) { return len(index.Outlines()) == many, len(index.Outlines()) })
		awaitWord(passing.Name)
		if _, err := index.Manifest(ctx, passing.Name); !apierrors.IsNotFound(err) {
			t.Errorf("the manifest of a deleted CRD: got %v", err)
		}
	})

	holder := c.Install(t, crdcluster.Definition(group, "widgets", "Widget"))
	t.Run("neighbours are the holders of a name in the same group", func(t *testing.T) {
		crdcluster.Eventually(t, func() (bool, any) {
			return slices.Equal(neighbours(newcomer), []string{holder.Name}), neighbours(newcomer)
		})
		for _, subject := range []*apiextensionsv1.CustomResourceDefinition{
			crdcluster.Definition(group, "widgets", "Widget"),
			crdcluster.Definition(group, "gadgets", "Gadget"),
			crdcluster.Definition("other.example.com", "gadgets", "Widget"),
		} {
			if got := neighbours(subject); got != nil {
				t.Errorf("%s has the neighbours %v", subject.Name, got)
			}
		}
	})

	t.Run("a deleted holder is no neighbour, though the index lags", func(t *testing.T) {
		stopIndex()
		crdcluster.Must(t, c.API.Delete(t.Context(), holder))
		if got := neighbours(newcomer); got != nil {
			t.Errorf("while it is being deleted: %v", got)
		}
		crdcluster.Eventually(t, func() (bool, any) {
			err := c.API.Get(t.Context(), client.ObjectKeyFromObject(holder), holder)
			return apierrors.IsNotFound(err), err
		})
		if got := neighbours(newcomer); got != nil {
			t.Errorf("once it is gone: %v", got)
		}
	})
}
