package manifest

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// oversizedAliases refuses a document whose aliases expand too far. kubectl's parser would expand them
// first, and does not count their bytes.
func oversizedAliases(text string) *fault {
	if !mayHaveAlias(text) {
		return nil
	}
	root, err := treeOfYAML(text)
	if err != nil {
		return syntaxFault(text, err)
	}
	counter := aliasCounter{anchored: map[*yaml.Node]extent{}}
	counter.measure(root)
	return counter.fault
}

// mayHaveAlias reports whether one name stands both after a "&" and after a "*".
func mayHaveAlias(text string) bool {
	anchors := namesAfter(text, "&")
	if len(anchors) == 0 {
		return false
	}
	for name := range namesAfter(text, "*") {
		if anchors[name] {
			return true
		}
	}
	return false
}

func namesAfter(text, mark string) map[string]bool {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	names := map[string]bool{}
	_, text, _ = strings.Cut(text, mark)
	for after := range strings.SplitSeq(text, mark) {
		if name := strings.TrimSuffix(after, strings.TrimLeft(after, nameCharacters)); name != "" {
			names[name] = true
		}
	}
	return names
}

// extent is the size of a value once its aliases are expanded.
type extent struct{ values, bytes int }

func (e *extent) add(other extent) {
	e.values += other.values
	e.bytes += other.bytes
}

type aliasCounter struct {
	anchored map[*yaml.Node]extent
	// aliased is what the aliases so far expand to.
	aliased extent
	fault   *fault
}

func (c *aliasCounter) measure(node *yaml.Node) extent {
	if c.fault != nil {
		return extent{}
	}
	if node.Kind == yaml.AliasNode {
		return c.expand(node)
	}
	size := extent{values: 1, bytes: len(node.Value)}
	for _, child := range node.Content {
		size.add(c.measure(child))
	}
	if node.Anchor != "" {
		c.anchored[node] = size
	}
	return size
}

func (c *aliasCounter) expand(alias *yaml.Node) extent {
	size, measured := c.anchored[alias.Alias]
	c.aliased.add(size)
	var message string
	switch {
	case !measured:
		message = fmt.Sprintf("the anchor %s contains itself", alias.Value)
	case c.aliased.values > MaxAliasValues:
		message = fmt.Sprintf("aliases expand to more than the limit of %d values", MaxAliasValues)
	case c.aliased.bytes > MaxAliasBytes:
		message = fmt.Sprintf("aliases expand to more than the limit of %d MiB", MaxAliasBytes>>20)
	default:
		return size
	}
	c.fault = newFault("limit", message).onLine(alias.Line, alias.Column)
	return size
}
