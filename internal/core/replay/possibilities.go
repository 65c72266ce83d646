package replay

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// possibility is one thing that etcd may hold for an object. A read shows neither the version that the
// object is stored in, nor which of its values are only defaults.
type possibility struct {
	// view is the object as it was listed, and stored what etcd is taken to hold.
	view, stored map[string]any
	// withoutDefaults is set if a value of the view is taken to be only a default.
	withoutDefaults bool
}

func (l *Listing) possibilities(ctx context.Context, object map[string]any, beside []map[string]any) []possibility {
	r, view := l.replay, l.withEssentialMetadata(object)
	if r.old.ConvertsByWebhook() {
		beside = nil
	}
	var all []possibility
	for _, v := range l.storedIn {
		// The API server refuses the removal of a version that may hold objects.
		if r.next.Version(v.Name) == nil {
			continue
		}
		stored, possible := l.storedAs(ctx, view, beside, v)
		if !possible {
			continue
		}
		all = append(all, possibility{view: view, stored: stored})
		if !r.changesDefaults {
			continue
		}
		for _, stripped := range withoutChangedDefaults(object, stored, v, r.next.Version(v.Name)) {
			all = append(all, possibility{view: view, stored: stripped, withoutDefaults: true})
		}
	}
	if len(all) == 0 && len(r.Listings) == 1 && r.next.Version(l.Version.Name) != nil {
		return []possibility{{view: view, stored: view}}
	}
	return all
}

// storedAs returns what etcd holds if the object is stored in v, and whether it then reads as it was listed.
func (l *Listing) storedAs(ctx context.Context, view map[string]any, beside []map[string]any, v *schema.Version) (stored map[string]any, possible bool) {
	r := l.replay
	if v == l.Version && len(r.storedVersions()) == 1 {
		return view, true
	}
	if r.old.ConvertsByWebhook() {
		return l.convertedByWebhook(ctx, view, v)
	}
	stored = maps.Clone(view)
	for _, other := range beside {
		stored, _ = union(stored, other).(map[string]any)
	}
	stored["apiVersion"], stored["metadata"] = v.APIVersion(), view["metadata"]
	if v.Root().EffectOn(stored) == schema.LeavesAlone {
		return stored, true
	}
	stored = runtime.DeepCopyJSON(stored)
	v.Root().PruneStored(stored)
	readsAs := func(through *schema.Version, listed map[string]any) bool {
		read, err := apiserver.Server{CRD: r.old}.Read(ctx, stored, through)
		return err == nil && len(differences(through, listed, read)) == 0
	}
	for i, other := range beside {
		if !readsAs(l.Beside[i], other) {
			return nil, false
		}
	}
	return stored, readsAs(l.Version, view)
}

// union joins two views of one value, each of which lacks what its version prunes. It changes neither.
func union(first, second any) any {
	switch container := first.(type) {
	case nil:
		return second
	case map[string]any:
		joined := maps.Clone(container)
		others, _ := second.(map[string]any)
		for key, other := range others {
			joined[key] = union(container[key], other)
		}
		return joined
	case []any:
		joined := slices.Clone(container)
		others, _ := second.([]any)
		for i := range min(len(joined), len(others)) {
			joined[i] = union(joined[i], others[i])
		}
		return joined
	default:
		return first
	}
}

// withEssentialMetadata leaves out the metadata that validation does not read, often most of an object.
func (l *Listing) withEssentialMetadata(object map[string]any) map[string]any {
	keys := []string{"name", "generateName", "namespace"}
	if l.replay.webhook != nil {
		keys = append(keys, "labels", "annotations") // Webhooks keep there what a version cannot hold.
	}
	whole, _ := object["metadata"].(map[string]any)
	metadata := map[string]any{}
	for _, key := range keys {
		if value, found := whole[key]; found {
			metadata[key] = value
		}
	}
	if metadata["name"] == nil && metadata["generateName"] == nil {
		metadata["name"] = "unnamed" // A file may leave it out, and every write would fail for that alone.
	}
	object = maps.Clone(object)
	object["metadata"] = metadata
	return object
}

// mostDefaultsApart is how many doubtful defaults are left out one at a time, besides all together.
const mostDefaultsApart = 8

// withoutChangedDefaults returns forms of a stored object that lack values which may be only defaults of
// the old version, where the new version would give another or none.
func withoutChangedDefaults(listed, stored map[string]any, old, next *schema.Version) []map[string]any {
	// A manifest has no history: the write that stored it applied every default.
	if _, fromCluster := (fieldpath.Pointer{"metadata", "uid"}).Get(listed); !fromCluster {
		return nil
	}
	doubtful := changedDefaults(old.Root(), next.Root(), stored, nil)
	doubtful = slices.DeleteFunc(doubtful, func(at fieldpath.Pointer) bool { return isManaged(listed, at) })
	if len(doubtful) == 0 {
		return nil
	}
	forms := []map[string]any{without(stored, doubtful...)}
	for i := 0; len(doubtful) > 1 && i < min(len(doubtful), mostDefaultsApart); i++ {
		forms = append(forms, without(stored, doubtful[i]))
	}
	return forms
}

// changedDefaults returns the places in a value that hold their old default, where the new one differs.
// next is nil for a value that the new schema does not declare.
func changedDefaults(old, next *schema.Node, value any, at fieldpath.Pointer) (places []fieldpath.Pointer) {
	switch container := value.(type) {
	case []any:
		for i := 0; old.Item != nil && i < len(container); i++ {
			places = append(places, changedDefaults(old.Item, below(next, ""), container[i], at.Index(i))...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(container)) {
			before, after := old.Key(key), below(next, key)
			if before == nil {
				continue
			}
			changed := after == nil || !jsonvalue.Equal(before.Default.Object, after.Default.Object)
			if changed && before.Step == schema.Property && isDefault(before, container[key]) {
				places = append(places, at.Key(key))
			} else if before.Type == "object" || before.Type == "array" {
				places = append(places, changedDefaults(before, after, container[key], at.Key(key))...)
			}
		}
	}
	return places
}

// below returns the schema of a list's items or of an object's key, or nil.
func below(n *schema.Node, key string) *schema.Node {
	if n == nil {
		return nil
	}
	return cmp.Or(n.Item, n.Key(key))
}

func isDefault(n *schema.Node, value any) bool {
	return n.HasDefault() && jsonvalue.Equal(n.WithDefaults(n.Default.Object), value)
}

func without(object map[string]any, places ...fieldpath.Pointer) map[string]any {
	object = runtime.DeepCopyJSON(object)
	for _, at := range places {
		parent, _ := at[:len(at)-1].Get(object)
		if fields, ok := parent.(map[string]any); ok {
			delete(fields, at[len(at)-1])
		}
	}
	return object
}
