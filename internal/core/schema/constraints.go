package schema

import (
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// Constraints returns all the limits that every value of n must meet: its Conjuncts, and what the allOf of
// a field above it says about it.
func (n *Node) Constraints() []*structuralschema.ValueValidation {
	all := n.Conjuncts()
	for _, branch := range n.inheritedBranches() {
		all = append(all, conjuncts(&branch.ValueValidation)...)
	}
	return all
}

// inheritedBranches returns the schemas for n that stand in an allOf above it.
func (n *Node) inheritedBranches() []*structuralschema.NestedValueValidation {
	if n.Step == Root {
		return nil
	}
	above := allOfBranches(n.Parent.Limits)
	for _, branch := range n.Parent.inheritedBranches() {
		above = append(above, branch)
		above = append(above, allOfBranches(&branch.ValueValidation)...)
	}
	var own []*structuralschema.NestedValueValidation
	for _, branch := range above {
		if n.Step == Item && branch.Items != nil {
			own = append(own, branch.Items)
		}
		if property, found := branch.Properties[n.Name]; found && n.Step == Property {
			own = append(own, &property)
		}
	}
	return own
}

func allOfBranches(limits *structuralschema.ValueValidation) []*structuralschema.NestedValueValidation {
	var all []*structuralschema.NestedValueValidation
	for i := range limits.AllOf {
		all = append(all, &limits.AllOf[i])
		all = append(all, allOfBranches(&limits.AllOf[i].ValueValidation)...)
	}
	return all
}

// RequiredNames returns the keys that any of the node's Constraints requires.
func (n *Node) RequiredNames() []string {
	var names []string
	for _, limits := range n.Constraints() {
		names = append(names, limits.Required...)
	}
	return names
}
