package example

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// A full value is built from the bottom up. Each part is valid by itself, so only a node with constraints
// on several of its parts has to try them.

// full returns a value of n with as many fields as can stand together, or nil if no valid one is found.
func (m *maker) full(n *schema.Node) any {
	value, known := m.fullest[n]
	if !known {
		m.work.Renew()
		value = m.build(n)
		m.fullest[n] = value
	}
	return value
}

func (m *maker) build(n *schema.Node) any {
	if isLeaf(n) || len(n.Limits.Enum) > 0 {
		return m.firstValid(n, append(m.suggestions(n), m.Minimal(n)))
	}
	minimal := m.firstValid(n, []any{m.Minimal(n)})
	switch {
	case n.Item != nil:
		return m.fullList(n, minimal)
	case n.MapValue != nil:
		return m.fullMap(n, minimal)
	case minimal == nil:
		return nil
	default:
		return m.filled(n, minimal)
	}
}

func (m *maker) firstValid(n *schema.Node, values []any) any {
	for _, value := range values {
		if value != nil && m.isValid(n, value) && survivesPruning(n, value) {
			return value
		}
	}
	return nil
}

// survivesPruning matters for an author's example, which nothing else has checked.
func survivesPruning(n *schema.Node, value any) bool {
	if _, isObject := value.(map[string]any); !isObject || !isLeaf(n) {
		return true
	}
	unknown, malformed := n.Prune(runtime.DeepCopyJSONValue(value))
	return len(unknown) == 0 && malformed == nil
}

func (m *maker) isValid(n *schema.Node, value any) bool {
	switch {
	case n.Step == schema.Root:
		object, _ := value.(map[string]any)
		return len(m.ValidateWrite(object, nil)) == 0 && !m.Exhausted()
	case isLeaf(n) && len(n.Rules) == 0:
		return n.Allows(value)
	default:
		return len(m.Validate(n, value)) == 0 && !m.Exhausted()
	}
}

// constrainsItsParts reports whether parts that are valid by themselves can make a value of n invalid together.
func constrainsItsParts(n *schema.Node) bool {
	limits := n.Limits
	hasJunctors := len(limits.AllOf)+len(limits.AnyOf)+len(limits.OneOf) > 0 || limits.Not != nil
	return hasJunctors || len(n.Rules) > 0 || n.IsResource() || limits.MaxProperties != nil
}

// wanted returns the fields of an object that a full value should have.
func wanted(n *schema.Node) []*schema.Node {
	return slices.DeleteFunc(slices.Clone(n.Children), func(child *schema.Node) bool {
		return identifiesRoot(child) || n.Step == schema.Root && (child.Name == "status" || child.Name == "metadata")
	})
}

// filled adds to a valid object every field that can stand beside the others.
func (m *maker) filled(n *schema.Node, valid any) any {
	fields, _ := valid.(map[string]any)
	all := maps.Clone(fields)
	for _, child := range wanted(n) {
		if value := m.full(child); value != nil {
			all[child.Name] = value
		}
	}
	if !constrainsItsParts(n) || m.isValid(n, all) {
		return all
	}
	return m.graftFields(n, valid, n)
}

// graftFields adds the fields of holder, which lies within top, to a valid value of top: the largest first,
// since some exclude each other.
func (m *maker) graftFields(top *schema.Node, valid any, holder *schema.Node) any {
	fields := wanted(holder)
	if holder.Element() != nil {
		fields = []*schema.Node{holder.Element()}
	}
	slices.SortStableFunc(fields, func(a, b *schema.Node) int { return cmp.Compare(len(b.Walk()), len(a.Walk())) })
	for _, field := range fields {
		valid = m.graft(top, valid, field)
	}
	return valid
}

// graft adds one field to a valid value of top, whole if it can and else part by part.
func (m *maker) graft(top *schema.Node, valid any, field *schema.Node) any {
	m.work.Renew()
	whole := m.full(field)
	if whole == nil {
		return valid
	}
	if better, found := m.improve(top, valid, sample.Edit{Node: field, Op: sample.Set, Value: whole}); found {
		return better
	}
	started, found := m.improve(top, valid, sample.Edit{Node: field})
	if !found {
		return valid
	}
	return m.graftFields(top, started, field)
}

// improve makes an edit, and repairs the rest of the value if that loses no field that it had.
func (m *maker) improve(top *schema.Node, valid any, edit sample.Edit) (better any, found bool) {
	better, found = m.RepairValue(top, valid, sample.Plan{edit})
	return better, found && countFields(better) >= countFields(valid)
}

func countFields(value any) (count int) {
	switch container := value.(type) {
	case map[string]any:
		for _, element := range container {
			count += 1 + countFields(element)
		}
	case []any:
		for _, item := range container {
			count += countFields(item)
		}
	}
	return count
}

func (m *maker) fullMap(n *schema.Node, minimal any) any {
	value := m.full(n.MapValue)
	if value == nil {
		return minimal
	}
	if m.isValid(n, map[string]any{"example": value}) {
		return map[string]any{"example": value}
	}
	if minimal == nil {
		return nil
	}
	return m.graft(n, minimal, n.MapValue)
}

// fullList has one full item, and a further one for each field that the first leaves out.
func (m *maker) fullList(n *schema.Node, minimal any) any {
	first := m.full(n.Item)
	if first == nil {
		return minimal
	}
	var list any = []any{first}
	least, _ := n.SizeRange()
	if (least > 1 || constrainsItsParts(n)) && !m.isValid(n, list) || n.Limits.MaxItems != nil && *n.Limits.MaxItems == 0 {
		if minimal == nil {
			return nil
		}
		list = m.graft(n, minimal, n.Item)
	}
	items, _ := list.([]any)
	for _, field := range n.Item.Children {
		if len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { return has(item, field) }) {
			items = m.withItemFor(n, items, field)
		}
	}
	return items
}

func has(object any, field *schema.Node) bool {
	fields, _ := object.(map[string]any)
	return fields[field.Name] != nil
}

func (m *maker) withItemFor(list *schema.Node, items []any, field *schema.Node) []any {
	whole := m.full(field)
	if whole == nil {
		return items
	}
	// A variant has another key, as a map list and most rules on lists need.
	item, found := m.RepairValue(list.Item, m.Variant(list.Item, len(items)), sample.Plan{{Node: field, Op: sample.Set, Value: whole}})
	if longer := append(slices.Clip(items), item); found && m.isValid(list, longer) {
		return longer
	}
	return items
}
