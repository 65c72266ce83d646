package schema

import (
	"maps"
	"slices"
)

// DecodingEffect is the most that pruning and defaulting may do to a value.
type DecodingEffect int8

// The effects, from the mildest.
const (
	LeavesAlone DecodingEffect = iota
	MayDefault
	MayPrune
)

// EffectOn says, without a copy, what Prune and ApplyDefaults may do to a value of n. It never says too little.
func (n *Node) EffectOn(value any) DecodingEffect {
	switch container := value.(type) {
	case nil:
		if !n.Nullable {
			return MayPrune
		}
	case map[string]any:
		return n.effectOnObject(container)
	case []any:
		if n.Item == nil {
			return n.effectOnUndeclared()
		}
		effect := LeavesAlone
		for _, item := range container {
			effect = max(effect, n.Item.EffectOn(item))
		}
		return effect
	}
	return LeavesAlone
}

func (n *Node) effectOnObject(object map[string]any) DecodingEffect {
	if n.XEmbeddedResource && n.Step != Root && object["metadata"] != nil {
		return MayPrune // Metadata is coerced.
	}
	effect := LeavesAlone
	for key, element := range object {
		switch child := n.Key(key); {
		case child == nil:
			effect = max(effect, n.effectOnUndeclared())
		case n.Step == Root && key == "metadata":
			// The root's metadata is not pruned, and can have no defaults.
		default:
			effect = max(effect, child.EffectOn(element))
		}
	}
	for _, child := range n.withDefault {
		if _, found := object[child.Name]; !found {
			return max(effect, MayDefault)
		}
	}
	return effect
}

func (n *Node) effectOnUndeclared() DecodingEffect {
	if n.XPreserveUnknownFields && n.AdditionalProperties == nil {
		return LeavesAlone
	}
	return MayPrune
}

// SharedWithDefaults is WithDefaults for a value on which the effect is not MayPrune. It copies only the lists
// and objects on the way to a default, and shares the rest with the value.
func (n *Node) SharedWithDefaults(value any) (defaulted any, changed bool) {
	return n.addDefaults(value, true)
}

// addDefaults changes a value in place, unless it is shared. The effect on it must not be MayPrune.
func (n *Node) addDefaults(value any, shared bool) (defaulted any, copied bool) {
	switch container := value.(type) {
	case []any:
		items := container
		for i := 0; n.Item != nil && i < len(container); i++ {
			item, itemCopied := n.Item.addDefaults(container[i], shared)
			if itemCopied && !copied {
				items, copied = slices.Clone(container), true
			}
			if itemCopied {
				items[i] = item
			}
		}
		if copied {
			return items, true
		}
	case map[string]any:
		return n.addDefaultsToObject(container, shared)
	}
	return value, false
}

func (n *Node) addDefaultsToObject(object map[string]any, shared bool) (defaulted map[string]any, copied bool) {
	defaulted = object
	set := func(key string, value any) {
		if shared && !copied {
			defaulted, copied = maps.Clone(object), true
		}
		defaulted[key] = value
	}
	for key, element := range object {
		if child := n.Key(key); child != nil {
			if value, elementCopied := child.addDefaults(element, shared); elementCopied {
				set(key, value)
			}
		}
	}
	for _, child := range n.withDefault {
		if _, found := object[child.Name]; !found {
			set(child.Name, child.WithDefaults(child.Default.Object))
		}
	}
	return defaulted, copied
}
