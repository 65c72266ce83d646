package schema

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
	for _, child := range n.Children {
		if !child.HasDefault() {
			continue
		}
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
