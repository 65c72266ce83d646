// Package roundtrip compares an object with what comes back from a trip through another version.
package roundtrip

import (
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// Kind says what became of a value.
type Kind int8

const (
	// Lost is a value that did not return. Zero, false and the empty string are values.
	Lost Kind = iota
	// Changed is a value that returned as another.
	Changed
	// Added is a value that the object did not have, such as a default or a webhook's own annotation.
	Added
	// EmptyDropped is null, an empty list or a map with no value in it, which most Go types leave out.
	EmptyDropped
	// Reordered is a list of the type set or map whose items returned in another order.
	Reordered
)

// Difference is one value that did not return as it was sent.
type Difference struct {
	Kind Kind
	// Field is the path in the custom resource, with * for any item or key.
	Field string
	// At is the place in the object that was sent.
	At            fieldpath.Pointer
	Before, After any
}

// LosesData reports whether the value that was sent is gone.
func (d Difference) LosesData() bool { return d.Kind == Lost || d.Kind == Changed }

// InMetadata reports whether the value is in the object's own metadata.
func (d Difference) InMetadata() bool { return d.At.Within(fieldpath.Pointer{"metadata"}) }

// Compare lists the topmost values that differ, in order of place. Both objects are of the version whose
// schema is root, and are pruned and defaulted as a client reads them. It passes over the metadata that
// every write changes: resourceVersion, generation and managedFields.
func Compare(root *schema.Node, sent, returned map[string]any) []Difference {
	return compare(root, nil, withoutBookkeeping(sent), withoutBookkeeping(returned))
}

// LostFields returns the fields in which Compare finds that data is gone, sorted and each once.
func LostFields(root *schema.Node, sent, returned map[string]any) []string {
	var fields []string
	for _, difference := range Compare(root, sent, returned) {
		if difference.LosesData() {
			fields = append(fields, difference.Field)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func withoutBookkeeping(object map[string]any) map[string]any {
	metadata, ok := object["metadata"].(map[string]any)
	if !ok {
		return object
	}
	metadata = maps.Clone(metadata)
	delete(metadata, "resourceVersion")
	delete(metadata, "generation")
	delete(metadata, "managedFields")
	object = maps.Clone(object)
	object["metadata"] = metadata
	return object
}

// compare lists the differences between two values that stand at the same place below root.
func compare(root *schema.Node, at fieldpath.Pointer, sent, returned any) []Difference {
	node, undeclared := root.Follow(at)
	if len(undeclared) == 0 && node.ListType() != "atomic" {
		sentItems, sentIsList := sent.([]any)
		returnedItems, returnedIsList := returned.([]any)
		if sentIsList && returnedIsList {
			return compareKeyed(root, node, at, sentItems, returnedItems)
		}
	}

	var differences []Difference
	var keyedList fieldpath.Pointer
	for _, change := range jsonvalue.Changes(sent, returned) {
		if keyedList != nil && change.At.Within(keyedList) {
			continue
		}
		keyedList = keyedListOn(root, at, change.At, sent, returned)
		if keyedList != nil {
			sentList, _ := keyedList.Get(sent)
			returnedList, _ := keyedList.Get(returned)
			differences = append(differences, compare(root, at.Key(keyedList...), sentList, returnedList)...)
			continue
		}
		place := at.Key(change.At...)
		differences = append(differences, Difference{
			Kind: kindOf(change), Field: root.FieldOf(place), At: place, Before: change.Before, After: change.After,
		})
	}
	return differences
}

// keyedListOn returns the start of way that leads to the first list of the type set or map which both
// values have, or nil. The values stand at base.
func keyedListOn(root *schema.Node, base, way fieldpath.Pointer, sent, returned any) fieldpath.Pointer {
	for length := 1; length <= len(way); length++ {
		start := way[:length]
		node, undeclared := root.Follow(base.Key(start...))
		if len(undeclared) > 0 {
			return nil
		}
		if node.ListType() != "atomic" && holdsList(sent, start) && holdsList(returned, start) {
			return start
		}
	}
	return nil
}

func holdsList(value any, at fieldpath.Pointer) bool {
	found, _ := at.Get(value)
	_, isList := found.([]any)
	return isList
}

// compareKeyed pairs the items of a set or map list by their identity, and not by their place.
func compareKeyed(root, list *schema.Node, at fieldpath.Pointer, sent, returned []any) []Difference {
	// A default can complete an item's identity.
	if slices.EqualFunc(sent, returned, onlyGains) {
		return compareInPlace(root, at, sent, returned)
	}
	// A list that ratcheting let through can hold one key twice.
	unpaired := map[string][]int{}
	for i, item := range returned {
		key := identity(list, item)
		unpaired[key] = append(unpaired[key], i)
	}

	var differences []Difference
	var order []int
	for i, item := range sent {
		key, place := identity(list, item), at.Index(i)
		if len(unpaired[key]) == 0 {
			differences = append(differences, Difference{Kind: Lost, Field: root.FieldOf(place), At: place, Before: item})
			continue
		}
		partner := unpaired[key][0]
		unpaired[key] = unpaired[key][1:]
		order = append(order, partner)
		differences = append(differences, compare(root, place, item, returned[partner])...)
	}
	added := slices.Concat(slices.Collect(maps.Values(unpaired))...)
	slices.Sort(added)
	for _, i := range added {
		differences = append(differences, Difference{Kind: Added, Field: root.FieldOf(at.Index(i)), At: at, After: returned[i]})
	}
	if !slices.IsSorted(order) {
		differences = append(differences, Difference{Kind: Reordered, Field: root.FieldOf(at), At: at, Before: sent, After: returned})
	}
	return differences
}

func onlyGains(sent, returned any) bool {
	return !slices.ContainsFunc(jsonvalue.Changes(sent, returned), func(change jsonvalue.Change) bool { return !change.Added })
}

func compareInPlace(root *schema.Node, at fieldpath.Pointer, sent, returned []any) (differences []Difference) {
	for i := range sent {
		differences = append(differences, compare(root, at.Index(i), sent[i], returned[i])...)
	}
	return differences
}

func identity(list *schema.Node, item any) string {
	fields, isObject := item.(map[string]any)
	if !isObject || len(list.XListMapKeys) == 0 {
		return text.ShowWhole(item)
	}
	var keys []any
	for _, name := range list.XListMapKeys {
		keys = append(keys, fields[name])
	}
	return text.ShowWhole(keys)
}

func kindOf(change jsonvalue.Change) Kind {
	switch {
	case change.Added:
		return Added
	case holdsNothing(change.Before) && holdsNothing(change.After):
		return EmptyDropped
	case change.Removed || change.After == nil:
		return Lost
	default:
		return Changed
	}
}

func holdsNothing(value any) bool {
	switch container := value.(type) {
	case []any:
		return len(container) == 0
	case map[string]any:
		for _, element := range container {
			if !holdsNothing(element) {
				return false
			}
		}
		return true
	default:
		return value == nil
	}
}
