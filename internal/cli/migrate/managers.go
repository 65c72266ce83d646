package migrate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Outgoing reports whether a version is about to go, or is gone, so that managedFields must stop naming it.
type Outgoing func(version string) bool

// Unserved takes a version as outgoing if the CRD does not serve it, or has objects stored in it.
func Unserved(c *writer.CRD) Outgoing {
	return func(name string) bool {
		v := c.Schema().Version(name)
		return v == nil || !v.Served || slices.Contains(c.StoredVersions(), name)
	}
}

// Superseded is Unserved, and also takes a version that is deprecated or older than the storage version.
func Superseded(c *writer.CRD) Outgoing {
	isUnserved := Unserved(c)
	return func(name string) bool {
		isOlder := version.CompareKubeAwareVersionStrings(name, c.Schema().Storage().Name) < 0
		return isUnserved(name) || isOlder || c.Schema().Version(name).Deprecated
	}
}

// Managers moves the entries of managedFields from outgoing versions to the storage version.
type Managers struct {
	Storage  *schema.Version
	Outgoing Outgoing
}

// AreStale reports whether the entries are a reason to write their object.
func (m Managers) AreStale(entries []metav1.ManagedFieldsEntry) bool {
	return slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == writer.ObjectManager || m.namesOutgoing(entry)
	})
}

func (m Managers) namesOutgoing(entry metav1.ManagedFieldsEntry) bool {
	_, name, _ := strings.Cut(entry.APIVersion, "/")
	return name != m.Storage.Name && m.Outgoing(name)
}

// Updated returns the entries with each manager's fields kept. A field that the storage version has under
// another name is left with no owner, so that it causes no conflict and no apply removes it.
//
// It also drops the migration's own entry, which the API server adds when a rewrite stores a default.
func (m Managers) Updated(entries []metav1.ManagedFieldsEntry) ([]metav1.ManagedFieldsEntry, error) {
	var updated []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if entry.Manager == writer.ObjectManager {
			continue
		}
		// Without a webhook every version has the same paths. The API server drops all entries on a write
		// that stores a field, such as a new default, which the version of one of them lacks.
		if m.namesOutgoing(entry) || !m.Storage.CRD.ConvertsByWebhook() {
			entry.APIVersion = m.Storage.APIVersion()
		}
		twin := slices.IndexFunc(updated, func(other metav1.ManagedFieldsEntry) bool { return isSameManager(entry, other) })
		if twin < 0 {
			updated = append(updated, entry)
			continue
		}
		merged, err := merge(updated[twin], entry)
		if err != nil {
			return nil, fmt.Errorf("read the managedFields of %s: %w", entry.Manager, err)
		}
		updated[twin] = merged
	}
	return updated, nil
}

// isSameManager reports whether the API server would keep only one of two entries.
func isSameManager(a, b metav1.ManagedFieldsEntry) bool {
	return a.Manager == b.Manager && a.Operation == b.Operation && a.Subresource == b.Subresource && a.APIVersion == b.APIVersion
}

func merge(a, b metav1.ManagedFieldsEntry) (metav1.ManagedFieldsEntry, error) {
	union := fieldpath.NewSet()
	for _, entry := range []metav1.ManagedFieldsEntry{a, b} {
		fields, err := FieldsOf(entry)
		if err != nil {
			return a, err
		}
		union = union.Union(fields)
	}
	encoded, err := union.ToJSON()
	if err != nil {
		return a, err
	}
	a.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	if a.Time.Before(b.Time) {
		a.Time = b.Time
	}
	return a, nil
}

// FieldsOf returns the fields that an entry owns.
func FieldsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 == nil {
		return fields, nil
	}
	err := fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes()))
	return fields, err
}
