package upgrade

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Update is the classified difference between a stored CRD and the next. A safe difference leaves no trace in it.
type Update struct {
	next, stored       *schema.CRD
	nextCRD, storedCRD *crd.CRD
	// pairs holds the changes of schemas, and others all the rest.
	pairs  []*pair
	others []*change
	// removed holds the change for each version that is gone.
	removed map[string]*change
}

// Compare classifies the differences between two CRDs. It reads no object.
func Compare(nextCRD, storedCRD *crd.CRD) *Update {
	next, stored := schema.Of(nextCRD), schema.Of(storedCRD)
	u := &Update{nextCRD: nextCRD, storedCRD: storedCRD, next: next, stored: stored, removed: map[string]*change{}}
	u.compareNames()
	for _, old := range slices.Concat(stored.Served(), slices.DeleteFunc(slices.Clone(stored.Versions), func(v *schema.Version) bool { return v.Served })) {
		u.compareVersion(old, next.Version(old.Name))
	}
	u.compareStorage()
	return u
}

func (u *Update) note(kind *pass.Check, version, field string, at fieldpath.Pointer, format string, args ...any) *change {
	c := &change{unharmed: kind, sentence: fmt.Sprintf(format, args...), version: version, field: field, at: at}
	u.others = append(u.others, c)
	return c
}

// compareNames leaves out the kind, the plural and the scope: the API server refuses a change of those.
func (u *Update) compareNames() {
	before, after := u.stored.Definition.Spec.Names, u.next.Definition.Spec.Names
	for _, names := range []struct {
		key, what     string
		before, after []string
	}{
		{"shortNames", "short name", before.ShortNames, after.ShortNames},
		{"categories", "category", before.Categories, after.Categories},
		{"singular", "singular name", []string{before.Singular}, []string{after.Singular}},
		{"listKind", "list kind", []string{before.ListKind}, []string{after.ListKind}},
	} {
		for _, name := range names.before {
			if !slices.Contains(names.after, name) && before.Kind == after.Kind {
				u.note(ClientsBroken, "", "", fieldpath.Pointer{"spec", "names", names.key}, "the %s %q is removed", names.what, name)
			}
		}
	}
}

func (u *Update) compareVersion(old, next *schema.Version) {
	if next == nil {
		u.removed[old.Name] = u.note(VersionRemoved, old.Name, "apiVersion", fieldpath.Pointer{"spec", "versions"}, "version %s is removed", old.Name)
		return
	}
	if old.Served && !next.Served {
		u.note(VersionRemoved, old.Name, "apiVersion", next.At().Key("served"), "version %s is no longer served", old.Name)
	}
	if old.Served && next.Served {
		u.compareSubresources(old, next)
	}
	// The schema of a version that is not served still prunes the objects that are stored in it.
	if written := (old.Served || old.Storage) && next.Served; written || u.holdsObjects(old) {
		u.comparePair(&pair{old: old, next: next, onlyDrops: !written})
	}
}

func (u *Update) holdsObjects(v *schema.Version) bool {
	return v.Storage || slices.Contains(u.stored.Definition.Status.StoredVersions, v.Name)
}

func (u *Update) comparePair(p *pair) {
	samePruning := u.stored.Definition.Spec.PreserveUnknownFields == u.next.Definition.Spec.PreserveUnknownFields
	if samePruning && reflect.DeepEqual(p.old.Schema, p.next.Schema) || slices.ContainsFunc(u.pairs, func(other *pair) bool {
		return other.old.SharesSchema(p.old) && other.next.SharesSchema(p.next) && (p.onlyDrops || !other.onlyDrops)
	}) {
		return
	}
	comparer{p, sample.New(p.next)}.compare(p.old.Root(), p.next.Root())
	u.pairs = append(u.pairs, p)
}

func (u *Update) compareSubresources(old, next *schema.Version) {
	at := next.At().Key("subresources")
	switch {
	case old.HasStatus() && !next.HasStatus():
		u.note(ClientsBroken, next.Name, "status", at, "the status subresource is removed, so writes to it get 404")
	case !old.HasStatus() && next.HasStatus() && (old.Root().Property("status") != nil || !old.Root().Closed()):
		u.note(ClientsBroken, next.Name, "status", at.Key("status"), "the status subresource is added, so a status in a plain write is ignored")
	}
	switch before, after := old.Scale(), next.Scale(); {
	case before == nil:
	case after == nil:
		u.note(ClientsBroken, next.Name, schema.ScalePath(before.SpecReplicasPath).String(), at, "the scale subresource is removed, so kubectl scale and autoscalers get 404")
	case before.SpecReplicasPath != after.SpecReplicasPath || before.StatusReplicasPath != after.StatusReplicasPath ||
		before.LabelSelectorPath != nil && !reflect.DeepEqual(before.LabelSelectorPath, after.LabelSelectorPath):
		u.note(ClientsBroken, next.Name, schema.ScalePath(after.SpecReplicasPath).String(), at.Key("scale"), "the scale subresource uses other fields than before")
	}
	for _, field := range old.SelectableFields {
		if !slices.Contains(next.SelectableFields, field) {
			path := schema.ScalePath(field.JSONPath).String()
			u.note(ClientsBroken, next.Name, path, next.At().Key("selectableFields"), "%s is no longer selectable, so field selectors on it are refused", path)
		}
	}
}

func (u *Update) compareStorage() {
	before, after := u.stored.Storage(), u.next.Storage()
	if before == nil || after == nil {
		return
	}
	moved := before.Name != after.Name
	if moved {
		u.note(StorageMoved, after.Name, "apiVersion", after.At().Key("storage"), "the storage version moves from %s to %s", before.Name, after.Name)
	}
	if u.next.ConvertsByWebhook() {
		return
	}
	if u.stored.ConvertsByWebhook() && len(schema.DistinctSchemas(u.next.Served())) > 1 {
		u.note(ClientsBroken, "", "apiVersion", fieldpath.Pointer{"spec", "conversion"}, "the conversion webhook is removed while served versions differ")
	}
	// With no webhook, an object in another version is pruned by the storage version's schema at its next write.
	for _, old := range u.stored.Versions {
		if old.Name != after.Name && u.holdsObjects(old) && (moved && old.Storage || u.stored.ConvertsByWebhook()) {
			// While both versions were and stay served, the move changes nothing about what either accepts.
			both := isServed(u.stored.Version(after.Name)) && isServed(u.next.Version(old.Name)) && !u.stored.ConvertsByWebhook()
			u.comparePair(&pair{old: old, next: after, onlyDrops: both || !after.Served})
		}
	}
}

func isServed(v *schema.Version) bool { return v != nil && v.Served }
