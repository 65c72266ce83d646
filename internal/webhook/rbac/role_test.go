package rbac

import (
	"context"
	"errors"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/internal/webhook/crdindex"
	"github.com/crdguard/crdguard/test/crdcluster"
	"github.com/crdguard/crdguard/test/fixture"
)

const reader = "reader"

func TestReaderRole(t *testing.T) {
	c := crdcluster.New(t)
	crdcluster.Must(t, c.API.Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: reader}}))
	_, err := c.Kubectl(t.Context(), "create", "clusterrolebinding", reader, "--clusterrole", reader, "--user", reader)
	crdcluster.Must(t, err)
	user, err := c.User(reader)
	crdcluster.Must(t, err)
	objects, err := cluster.New(user.Config)
	crdcluster.Must(t, err)
	role := NewRole(c.API, reader)
	store := &Store{Objects: objects, Live: c.API, Role: role}

	widgets := c.Install(t, crdcluster.Definition("example.com", "widgets", "Widget"))
	neverServed := c.Install(t, crdcluster.Definition("example.com", "rivals", "Widget"))
	unserved := crdcluster.Definition("example.com", "retirees", "Retiree")
	unserved.Spec.Versions[0].Served = false
	c.Install(t, unserved)
	shadow := crdcluster.Definition("networking.k8s.io", "ingresses", "Ingress")
	shadow.Annotations = map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, for a test"}
	c.Install(t, shadow)

	held := func() (names []string) {
		var current rbacv1.ClusterRole
		crdcluster.Must(t, c.API.Get(t.Context(), client.ObjectKey{Name: reader}, &current))
		for resource := range heldBy(current.Rules) {
			names = append(names, resource.String())
		}
		return slices.Sorted(slices.Values(names))
	}
	list := func(definition *apiextensionsv1.CustomResourceDefinition, version string) error {
		manifest, err := runtime.DefaultUnstructuredConverter.ToUnstructured(definition)
		crdcluster.Must(t, err)
		manifest["apiVersion"], manifest["kind"] = apiextensionsv1.SchemeGroupVersion.String(), "CustomResourceDefinition"
		for _, err := range store.Pages(t.Context(), fixture.Decode(t, manifest), version, 10) {
			if err != nil {
				return err
			}
		}
		return nil
	}

	t.Run("objects that no client could list do not widen it", func(t *testing.T) {
		otherUID, otherGroup := widgets.DeepCopy(), widgets.DeepCopy()
		otherUID.UID = "made-up"
		otherGroup.Spec.Names.Plural, otherGroup.Spec.Group = "widgets.example", "com"
		notInstalled := func(err error) bool { return errors.Is(err, errNotInstalled) }
		for name, test := range map[string]struct {
			err  error
			want func(error) bool
		}{
			"a CRD that is not installed":     {list(otherUID, "v1"), notInstalled},
			"a name that is split elsewhere":  {list(otherGroup, "v1"), notInstalled},
			"a CRD that never got its names":  {list(neverServed, "v1"), func(err error) bool { return err == nil }},
			"a CRD that serves nothing":       {list(unserved, "v1"), apierrors.IsNotFound},
			"a version that does not exist":   {list(widgets, "v2"), apierrors.IsNotFound},
			"the name of a built-in resource": {list(shadow, "v1"), apierrors.IsForbidden},
		} {
			if !test.want(test.err) {
				t.Errorf("%s: got %v", name, test.err)
			}
		}
		if got := held(); got != nil {
			t.Errorf("the role holds %v", got)
		}
	})

	t.Run("a review need not wait for the leader", func(t *testing.T) {
		if err := list(widgets, "v1"); err != nil || !slices.Equal(held(), []string{widgets.Name}) {
			t.Errorf("got %v, and the role holds %v", err, held())
		}
	})

	t.Run("each leader holds it to the CRDs", func(t *testing.T) {
		index, err := crdindex.NewIndex(c.Config)
		crdcluster.Must(t, err)
		crdcluster.Background(t, index.Start)
		crdcluster.Eventually(t, func() (bool, any) { return index.Filled(), nil })
		keep := func(ctx context.Context) error { return role.Keep(ctx, index) }
		awaitHeld := func(want ...string) {
			t.Helper()
			crdcluster.Eventually(t, func() (bool, any) { return slices.Equal(held(), want), held() })
		}

		endTerm := crdcluster.Background(t, keep)
		gadgets := c.Install(t, crdcluster.Definition("other.example.com", "gadgets", "Gadget"))
		awaitHeld(gadgets.Name, widgets.Name)
		endTerm()

		crdcluster.Must(t, role.grant(t.Context(), shadow))
		crdcluster.Background(t, keep)
		awaitHeld(gadgets.Name, widgets.Name)
		crdcluster.Must(t, c.API.Delete(t.Context(), gadgets))
		awaitHeld(widgets.Name)
	})
}
