package migrate

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/conversion"
	"github.com/crdguard/crdguard/test/fixture"
	"github.com/crdguard/crdguard/test/seeded"
)

func TestEachManagerKeepsItsFields(t *testing.T) {
	storage := fixture.Schema(t, new(conversion.Webhook).Widgets("v2", "v1", "v2", "v3")).Storage()
	managers := Managers{Storage: storage, Outgoing: func(version string) bool { return version == "v0" || version == "v1" }}
	entry := rapid.Custom(func(t *rapid.T) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{
			Manager:     rapid.SampledFrom([]string{"a", "b", writer.ObjectManager}).Draw(t, "manager"),
			Operation:   metav1.ManagedFieldsOperationUpdate,
			APIVersion:  fmt.Sprint("example.com/v", rapid.IntRange(0, 3).Draw(t, "version")),
			Subresource: rapid.SampledFrom([]string{"", "status"}).Draw(t, "subresource"),
			FieldsType:  "FieldsV1",
			FieldsV1:    metav1.NewFieldsV1(fmt.Sprintf(`{"f:spec":{"f:field%d":{}}}`, rapid.IntRange(0, 5).Draw(t, "field"))),
		}
	})
	owned := func(t *rapid.T, entries []metav1.ManagedFieldsEntry) sets.Set[string] {
		paths := sets.New[string]()
		for _, entry := range entries {
			fields, err := FieldsOf(entry)
			if err != nil {
				t.Fatal(err)
			}
			for path := range fields.All() {
				paths.Insert(fmt.Sprint(entry.Manager, "/", entry.Subresource, path))
			}
		}
		return paths
	}

	seeded.Check(t, func(t *rapid.T) {
		before := rapid.SliceOfN(entry, 1, 8).Draw(t, "entries")
		after, err := managers.Updated(before)
		if err != nil || managedfields.ValidateManagedFields(after) != nil || managers.AreStale(after) {
			t.Fatalf("the updated entries are %v, with the error %v", after, err)
		}
		for i := range after {
			if slices.ContainsFunc(after[:i], func(other metav1.ManagedFieldsEntry) bool { return isSameManager(after[i], other) }) {
				t.Fatalf("the API server would drop one of %v", after)
			}
		}
		others := slices.DeleteFunc(before, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == writer.ObjectManager })
		if want, got := owned(t, others), owned(t, after); !want.Equal(got) {
			t.Fatalf("the managers own %v, want %v", sets.List(got), sets.List(want))
		}
	})
}

func TestFindingsNameKnownChecks(t *testing.T) {
	for _, name := range []string{DataLost, Unverified, objectFrozen, objectsUnreadable, managersStale, unfinished} {
		if _, found := engine.Lookup(name); !found {
			t.Errorf("there is no check %s", name)
		}
	}
}
