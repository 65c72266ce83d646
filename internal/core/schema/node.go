package schema

import (
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Step says how a node is reached from its parent.
type Step int8

// The ways to reach a node.
const (
	Root Step = iota
	Property
	Item
	MapValue
)

// Node is one field of a schema.
type Node struct {
	structuralschema.Structural
	// Limits is the node's ValueValidation, and never nil.
	Limits *structuralschema.ValueValidation

	Parent *Node
	Step   Step
	// Name is set for a Property.
	Name string
	// Implicit marks apiVersion, kind and metadata of a resource where the schema does not declare them.
	Implicit bool

	// Children are the declared properties, by name.
	Children []*Node
	Item     *Node
	MapValue *Node
	Rules    []*Rule
	// WithRules are the nodes directly below that run rules.
	WithRules []*Node

	tree   *Tree
	span   [2]int // this node and those below it, in tree.nodes
	byName map[string]*Node
	// withDefault are the children that have a default.
	withDefault []*Node

	// CEL belongs to package celrule.
	CEL Cache
}

// Walk returns n and every declared node below it, parents first. The slice must not be changed.
func (n *Node) Walk() []*Node { return n.tree.nodes[n.span[0]:n.span[1]] }

// Property returns the declared or implicit property of that name, or nil.
func (n *Node) Property(name string) *Node { return n.byName[name] }

// Key returns the node that governs one key of an object or map, or nil.
func (n *Node) Key(name string) *Node {
	if child := n.byName[name]; child != nil {
		return child
	}
	return n.MapValue
}

// Element returns the node of a list's items or a map's values, or nil.
func (n *Node) Element() *Node {
	if n.Item != nil {
		return n.Item
	}
	return n.MapValue
}

// Path returns the nodes from the root down to n, without the root.
func (n *Node) Path() []*Node { return n.PathFrom(nil) }

// PathFrom returns the nodes from top down to n, without top.
func (n *Node) PathFrom(top *Node) []*Node {
	var path []*Node
	for ; n != top && n.Parent != nil; n = n.Parent {
		path = append(path, n)
	}
	slices.Reverse(path)
	return path
}

// Within reports whether n is top or lies below it.
func (n *Node) Within(top *Node) bool {
	return n.Nearest(func(m *Node) bool { return m == top }) != nil
}

// Nearest returns the first of n and its ancestors that matches, or nil.
func (n *Node) Nearest(match func(*Node) bool) *Node {
	for n != nil && !match(n) {
		n = n.Parent
	}
	return n
}

// Field returns the node's path in a custom resource, with * for any item or key. The root's is empty.
func (n *Node) Field() string { return n.Steps().String() }

// Steps is Field before it is joined, so that a name with a dot stays one step.
func (n *Node) Steps() fieldpath.Pointer {
	var steps fieldpath.Pointer
	for _, step := range n.Path() {
		if step.Step == Property {
			steps = append(steps, step.Name)
		} else {
			steps = append(steps, "*")
		}
	}
	return steps
}

// FieldOf is Field for a value at a place below n, which the schema need not declare.
func (n *Node) FieldOf(at fieldpath.Pointer) string { return n.StepsOf(at).String() }

// StepsOf is FieldOf before it is joined.
func (n *Node) StepsOf(at fieldpath.Pointer) fieldpath.Pointer {
	last, rest := n.Follow(at)
	return last.Steps().Key(rest...)
}

// Follow returns the last node on the way to a place in a value of n, and the steps that remain.
func (n *Node) Follow(at fieldpath.Pointer) (*Node, fieldpath.Pointer) {
	for i, key := range at {
		next := n.Item
		if next == nil {
			next = n.Key(key)
		}
		if next == nil {
			return n, at[i:]
		}
		n = next
	}
	return n, nil
}

// Label names the node in a sentence.
func (n *Node) Label() string {
	if n.Step == Root {
		return "the object"
	}
	return n.Field()
}

// IsResource reports whether the node is the root or an embedded resource.
func (n *Node) IsResource() bool { return n.Step == Root || n.XEmbeddedResource }

// IsObjectMeta reports whether the node is a resource's metadata, which is coerced and not pruned.
func (n *Node) IsObjectMeta() bool {
	return n.Step == Property && n.Name == "metadata" && n.Parent.IsResource()
}

// IsObjectName reports whether the node is the name or generateName of a resource.
func (n *Node) IsObjectName() bool {
	return (n.Name == "name" || n.Name == "generateName") && n.Parent.IsObjectMeta()
}

// InObjectMeta reports whether the node is a resource's metadata or lies in it.
func (n *Node) InObjectMeta() bool { return n.Nearest((*Node).IsObjectMeta) != nil }

// InStatus reports whether the node is the root's status or lies in it.
func (n *Node) InStatus() bool {
	return n.Nearest(func(m *Node) bool { return m.Name == "status" && m.Parent.Step == Root }) != nil
}

// InMap reports whether the node is under additionalProperties, where the API server checks no default.
func (n *Node) InMap() bool {
	return n.Nearest(func(m *Node) bool { return m.Step == MapValue }) != nil
}

// KeepsUnknown reports whether pruning leaves the keys that the node does not declare, with all below them.
func (n *Node) KeepsUnknown() bool {
	return n.XPreserveUnknownFields || n.tree.neverPrunes || n.Step == Item && n.Parent.KeepsUnknown()
}

// Closed reports whether pruning drops the keys that the node does not declare.
func (n *Node) Closed() bool {
	return n.Type == "object" && n.AdditionalProperties == nil && !n.KeepsUnknown() && !n.InObjectMeta()
}

// Required reports whether the node is a property that its parent requires.
func (n *Node) Required() bool {
	return n.Step == Property && slices.Contains(n.Parent.Limits.Required, n.Name)
}

// HasDefault reports whether the node has a default.
func (n *Node) HasDefault() bool { return n.Default.Object != nil }

// Optional reports whether a stored object can have the node's parent and no value for the node.
func (n *Node) Optional() bool {
	if n.Step != Property {
		return false
	}
	identifies := n.Parent.IsResource() && (n.Name == "apiVersion" || n.Name == "kind") ||
		n.Parent.Step == Root && n.Name == "metadata" ||
		n.Parent.IsObjectMeta() && n.Parent.Parent.Step == Root && n.Name == "name"
	return !identifies && (n.Nullable || !n.Required() && !n.HasDefault())
}

// RunsRules reports whether validating a value of n runs any rule.
func (n *Node) RunsRules() bool { return len(n.Rules)+len(n.WithRules) > 0 }

// ListType returns x-kubernetes-list-type, which is "atomic" where it is not set.
func (n *Node) ListType() string {
	if n.XListType == nil {
		return "atomic"
	}
	return *n.XListType
}

// Conjuncts returns the node's own limits and those in its allOf, all of which must hold.
func (n *Node) Conjuncts() []*structuralschema.ValueValidation { return conjuncts(n.Limits) }

func conjuncts(limits *structuralschema.ValueValidation) []*structuralschema.ValueValidation {
	all := []*structuralschema.ValueValidation{limits}
	for i := range limits.AllOf {
		all = append(all, conjuncts(&limits.AllOf[i].ValueValidation)...)
	}
	return all
}

// Correlatable reports whether the API server can find the node's old value, as rules with oldSelf need.
func (n *Node) Correlatable() bool {
	return n.Nearest(func(m *Node) bool { return m.Step == Item && m.Parent.ListType() != "map" }) == nil
}

// Counterpart returns the node below the root n that stands where other does in another schema, or nil.
func (n *Node) Counterpart(other *Node) *Node {
	for _, step := range other.Path() {
		switch step.Step {
		case Item:
			n = n.Item
		case MapValue:
			n = n.MapValue
		case Property, Root:
			n = n.Key(step.Name)
		}
		if n == nil {
			break
		}
	}
	return n
}

// AlwaysThere reports whether a valid object has the property's key, if only with null, once it has its defaults.
func (n *Node) AlwaysThere() bool { return n.Required() || n.HasDefault() }

// Release returns the Kubernetes release whose behaviour is modelled.
func (n *Node) Release() Release { return n.tree.release }
