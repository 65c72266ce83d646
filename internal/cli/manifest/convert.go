package manifest

import (
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// converter turns a syntax tree into the values that an API server would get from kubectl.
type converter struct {
	depth int
	// expanding holds the aliases that are being followed.
	expanding                      []*yaml.Node
	ownValues, aliased, aliasBytes int

	// failure is the first fault that makes the document unusable.
	failure    *fault
	duplicates []*fault
}

func (c *converter) fail(f *fault) {
	if c.failure == nil {
		c.failure = f
	}
}

func (c *converter) value(node *yaml.Node) any {
	if !c.admit(node) {
		return nil
	}
	if node.Kind == yaml.ScalarNode {
		value, problem := scalarValue(node)
		c.fail(problem)
		return value
	}
	if node.Kind == yaml.AliasNode {
		c.expanding = append(c.expanding, node)
		defer func() { c.expanding = c.expanding[:len(c.expanding)-1] }()
		return c.value(node.Alias)
	}
	c.depth++
	defer func() { c.depth-- }()
	if node.Kind == yaml.MappingNode {
		return c.mapping(node)
	}
	items := make([]any, len(node.Content))
	for i, item := range node.Content {
		items[i] = c.value(item)
	}
	return items
}

// admit counts a node against the limits.
func (c *converter) admit(node *yaml.Node) bool {
	if c.failure != nil {
		return false
	}
	if c.depth >= MaxDepth && (node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode) {
		c.fail(tooDeep(node))
	}
	if len(c.expanding) == 0 {
		c.ownValues++
		return c.failure == nil
	}
	c.aliased++
	c.aliasBytes += len(node.Value)
	switch alias := c.expanding[0]; {
	case node.Kind == yaml.AliasNode && slices.Contains(c.expanding, node):
		c.fail(faultAt(node, "the anchor %s contains itself", node.Value))
	case c.aliased > MaxAliasValues:
		c.fail(faultAt(alias, "aliases expand to more than the limit of %d values", MaxAliasValues))
	case c.aliased > max(aliasAllowance, MaxAliasRatio*c.ownValues):
		c.fail(faultAt(alias, "aliases expand to more than the limit of %d times the values written out", MaxAliasRatio))
	case c.aliasBytes > MaxAliasBytes:
		c.fail(faultAt(alias, "aliases expand to more than the limit of %d MiB", MaxAliasBytes>>20))
	}
	return c.failure == nil
}

func (c *converter) mapping(node *yaml.Node) map[string]any {
	result := make(map[string]any, len(node.Content)/2)
	// written has the keys that stand in the map itself. It is the result until a merge adds others.
	written, merged := result, false
	for key, value := range pairs(node) {
		if !c.admit(key) {
			return nil
		}
		if isMerge(key) {
			if !merged {
				written, merged = maps.Clone(result), true
			}
			c.merge(result, value)
			continue
		}
		name, problem := keyName(key)
		c.fail(problem)
		before := len(written)
		result[name] = c.value(value)
		if merged {
			written[name] = nil
		}
		if len(written) == before && len(c.expanding) == 0 {
			c.duplicates = append(c.duplicates, faultAt(key, "duplicate key %s", strconv.Quote(name)).
				with("keep one of them; kubectl silently takes the last, and other tools refuse the file").tolerate())
		}
	}
	return result
}

// merge overwrites keys that came before it, as kubectl does and the YAML specification does not.
func (c *converter) merge(into map[string]any, value *yaml.Node) {
	for _, source := range mergeSources(value) {
		entries, isMap := c.value(source).(map[string]any)
		if !isMap {
			c.fail(faultAt(source, "the merge key << takes a map or a list of maps"))
		}
		maps.Copy(into, entries)
	}
}

// mergeSources returns the maps that a merge key names, the one that wins last.
func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind != yaml.SequenceNode {
		return []*yaml.Node{value}
	}
	sources := slices.Clone(value.Content)
	slices.Reverse(sources)
	return sources
}

func isMerge(key *yaml.Node) bool {
	return key.Value == "<<" && key.Kind == yaml.ScalarNode && (key.Style == 0 || key.Tag == "!!merge")
}

// pairs yields the keys and values of a mapping.
func pairs(mapping *yaml.Node) func(yield func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
