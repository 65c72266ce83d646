package sample

import (
	"maps"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Op is what an Edit does.
type Op int8

const (
	// Present gives the node a value if it has none.
	Present Op = iota
	// Set gives the node Edit.Value.
	Set
	// Remove leaves the node out, or makes it null where only that is allowed.
	Remove
	// Resize gives a list, map or string the length Edit.Size.
	Resize
	// AddKey puts Edit.Key into an object or map, with Edit.Value or else with a valid value.
	AddKey
	// DropKey takes Edit.Key out of a map.
	DropKey
	// OnlyKey makes Edit.Key a map's only key.
	OnlyKey
)

// Edit changes one field of an object, and creates what is missing on the way to it. The way leads
// through the first item of a list and through every value of a map.
type Edit struct {
	Node  *schema.Node
	Op    Op
	Value any
	Key   string
	Size  int
	// Old marks an edit that is meant for the state before an update.
	Old bool
}

// Plan is edits that are made together.
type Plan []Edit

func (e Edit) contradicts(other Edit) bool {
	if e.Old != other.Old {
		return false
	}
	creates := other.Op != Remove && other.Node.Within(e.Node)
	same := e.Node == other.Node
	switch e.Op {
	case Remove:
		return creates
	case Set:
		return same && other.Op == Set && !jsonvalue.Equal(e.Value, other.Value)
	case Resize:
		return same && other.Op == Resize && e.Size != other.Size || e.Size == 0 && creates && (!same || other.Key != "" && other.Op != DropKey)
	case DropKey:
		return same && (other.Op == AddKey || other.Op == OnlyKey) && e.Key == other.Key
	default:
		return false
	}
}

func (p Plan) agreesWith(other Plan) bool {
	for _, a := range p {
		for _, b := range other {
			if a.contradicts(b) || b.contradicts(a) {
				return false
			}
		}
	}
	return true
}

// ForState orders the edits so that those meant for the old state, or for the new, win. The others apply
// too, which keeps the two states alike wherever they may be.
func (p Plan) ForState(old bool) Plan {
	own := slices.DeleteFunc(slices.Clone(p), func(e Edit) bool { return e.Old != old })
	var all Plan
	for i := range own {
		own[i].Old = false
	}
	for _, e := range p {
		foreign := e.Old != old
		e.Old = false
		if foreign && own.agreesWith(Plan{e}) {
			all = append(all, e)
		}
	}
	return append(all, own...)
}

// Apply returns a value of top with the edits made. The value that is passed stays as it is.
func (b *Builder) Apply(top *schema.Node, value any, plan Plan) any {
	for _, e := range plan {
		if e.Node.Within(top) {
			value = b.descend(value, e.Node.PathFrom(top), e)
		}
	}
	return value
}

func (b *Builder) descend(value any, path []*schema.Node, e Edit) any {
	if len(path) == 0 {
		return b.edited(value, e)
	}
	next, rest := path[0], path[1:]
	if next.Step == schema.Item {
		items, _ := value.([]any)
		if len(items) == 0 && e.Op == Remove {
			return value
		}
		items = slices.Clone(items)
		if len(items) == 0 {
			items = []any{b.Minimal(next)}
		}
		items[0] = b.descend(items[0], rest, e)
		return items
	}
	object := cloneObject(value)
	keys := []string{next.Name}
	if next.Step == schema.MapValue {
		keys = slices.Collect(maps.Keys(object))
		if len(keys) == 0 {
			keys = []string{mapKey(0)}
		}
	}
	for _, key := range keys {
		b.descendKey(object, key, path, e)
	}
	return object
}

func (b *Builder) descendKey(object map[string]any, key string, path []*schema.Node, e Edit) {
	n, element := path[0], object[key]
	switch {
	case e.Op == Remove && len(path) == 1 && n.Nullable && (n.Required() || n.HasDefault()):
		object[key] = nil
		return
	case e.Op == Remove && len(path) == 1:
		delete(object, key)
		return
	case element == nil && e.Op == Remove && !n.HasDefault():
		return
	case element == nil && n.HasDefault() && (len(path) > 1 || e.Op == Present):
		element = n.Default.Object
	case element == nil:
		element = b.Minimal(n)
	}
	object[key] = b.descend(element, path[1:], e)
}

func (b *Builder) edited(value any, e Edit) any {
	switch e.Op {
	case Set:
		return e.Value
	case Resize:
		return b.resized(e.Node, value, e.Size)
	case AddKey, OnlyKey, DropKey:
		return b.rekeyed(cloneObject(value), e)
	default:
		return value
	}
}

func (b *Builder) rekeyed(object map[string]any, e Edit) map[string]any {
	if e.Op == DropKey {
		delete(object, e.Key)
		return object
	}
	element := e.Value
	if element == nil {
		element = object[e.Key]
	}
	if element == nil && e.Op == OnlyKey && len(object) > 0 {
		element = object[firstKey(object)]
	}
	if element == nil {
		element = b.anyValue(e.Node.Key(e.Key))
	}
	if e.Op == OnlyKey {
		clear(object)
	}
	object[e.Key] = element
	return object
}

func cloneObject(value any) map[string]any {
	if object, ok := value.(map[string]any); ok && object != nil {
		return maps.Clone(object)
	}
	return map[string]any{}
}

func firstKey(object map[string]any) string { return slices.Min(slices.Collect(maps.Keys(object))) }

// Locate returns the place in an object where edits put a node's value.
func Locate(object map[string]any, n *schema.Node) fieldpath.Pointer {
	var at fieldpath.Pointer
	var container any = object
	for _, step := range n.Path() {
		key := step.Name
		if step.Step == schema.Item {
			key = "0"
		}
		entries, _ := container.(map[string]any)
		if step.Step == schema.MapValue && len(entries) > 0 {
			key = firstKey(entries)
		}
		at = append(at, key)
		container, _ = fieldpath.Pointer{key}.Get(container)
	}
	return at
}
