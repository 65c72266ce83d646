package manifest

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Syntax returns the syntax tree, with its comments, of a file that is one document. It is nil if the file is empty.
func (f *File) Syntax() (*yaml.Node, error) {
	loaded, err := f.load()
	if err != nil {
		return nil, err
	}
	if tooLarge := oversized(loaded.text); tooLarge != nil {
		return nil, fmt.Errorf("%s: %s", f.Name, tooLarge.message)
	}
	decoder := yaml.NewDecoder(strings.NewReader(loaded.text))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s has more than one document", f.Name)
	}
	return document.Content[0], nil
}

// treeOfYAML returns the syntax tree of the first document. kubectl's version of the library has no trees.
func treeOfYAML(text string) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.NewDecoder(strings.NewReader(text)).Decode(&document); err != nil {
		return nil, err
	}
	return document.Content[0], nil
}

// placesOf returns a syntax tree to look up places in. If there is none, every place is the first line.
func placesOf(text string, syntax syntax) *yaml.Node {
	treeOf := treeOfYAML
	if syntax == jsonSyntax {
		treeOf = treeOfJSON
	}
	root, err := treeOf(text)
	if err != nil {
		return &yaml.Node{Line: 1, Column: 1}
	}
	return root
}

// repeatedKeys returns a fault for each key that stands twice in one map. A merge key may repeat others.
func repeatedKeys(node *yaml.Node) (faults []*fault) {
	if node.Kind == yaml.MappingNode {
		seen := map[string]bool{}
		for key := range pairs(node) {
			name := keyName(key)
			if seen[name] && !isMerge(key) {
				repeated := newFault("duplicate", "duplicate key "+strconv.Quote(name)).onLine(key.Line, key.Column)
				repeated.key = name
				faults = append(faults, repeated.with("keep one of them; kubectl silently takes the last, and other tools refuse the file").tolerate())
			}
			seen[name] = seen[name] || !isMerge(key)
		}
	}
	for _, child := range node.Content {
		faults = append(faults, repeatedKeys(child)...)
	}
	return faults
}

// entry is a value with its key, which is nil in a list and at the root.
type entry struct{ key, value *yaml.Node }

// place returns the node to show: a scalar itself, but the key of anything that may start on a later line.
func (e entry) place() *yaml.Node {
	if e.key == nil || e.value.Kind == yaml.ScalarNode && (e.value.Value != "" || e.value.Style != 0) {
		return e.value
	}
	return e.key
}

// finder follows pointers through a syntax tree. It indexes each map that it enters once.
type finder map[*yaml.Node]map[string]entry

// find returns the last entry on the pointer's way that exists.
func (f finder) find(root *yaml.Node, pointer fieldpath.Pointer) entry {
	at := entry{value: root}
	for _, step := range pointer {
		var next entry
		if node := unalias(at.value); node.Kind == yaml.MappingNode {
			next = f.entries(node)[step]
		} else if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node.Content) {
			next.value = node.Content[i]
		}
		if next.value == nil {
			break
		}
		at = next
	}
	return at
}

func (f finder) entries(mapping *yaml.Node) map[string]entry {
	if entries, indexed := f[mapping]; indexed {
		return entries
	}
	entries := map[string]entry{}
	f[mapping] = entries
	for key, value := range pairs(mapping) {
		if !isMerge(key) {
			entries[keyName(key)] = entry{key, value}
			continue
		}
		for _, merged := range mergeSources(value) {
			maps.Copy(entries, f.entries(unalias(merged)))
		}
	}
	return entries
}

// keyName returns a key as it stands in the values, where on is "true".
func keyName(node *yaml.Node) string {
	key := unalias(node)
	// The longest word that is text in the tree and a boolean to kubectl is "off".
	if key.Style != 0 || key.Tag == "!!str" && len(key.Value) > len("off") {
		return key.Value
	}
	var value any
	if err := yamlv2.Unmarshal([]byte(key.Value), &value); err != nil {
		return key.Value
	}
	name, broken := keyText(value)
	if broken != nil {
		return key.Value
	}
	return name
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
func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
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
