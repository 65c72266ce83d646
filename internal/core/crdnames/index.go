package crdnames

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Index finds CRDs by the names that they hold. The zero value is empty and ready to use.
type Index struct {
	// holders keeps the first two CRDs that hold each name, so that one of them is not the CRD that asks.
	holders map[string][]*apiextensionsv1.CustomResourceDefinition
}

// Add records the names that a CRD holds.
func (x *Index) Add(c *apiextensionsv1.CustomResourceDefinition) {
	if x.holders == nil {
		x.holders = map[string][]*apiextensionsv1.CustomResourceDefinition{}
	}
	for _, name := range Held(c) {
		holders := x.holders[name.Key]
		if len(holders) == 0 || len(holders) == 1 && holders[0].Name != c.Name {
			x.holders[name.Key] = append(holders, c)
		}
	}
}

// Conflict is a name that a CRD claims and another holds.
type Conflict struct {
	Name   Name
	Holder *apiextensionsv1.CustomResourceDefinition
}

// Conflicts returns one conflict for each other CRD that was the first to hold a name which c claims.
// Its time does not depend on the size of the index.
func (x *Index) Conflicts(c *apiextensionsv1.CustomResourceDefinition) []Conflict {
	var conflicts []Conflict
	reported := map[string]bool{}
	for _, name := range Claimed(c) {
		holders := x.holders[name.Key]
		i := slices.IndexFunc(holders, func(holder *apiextensionsv1.CustomResourceDefinition) bool { return holder.Name != c.Name })
		if i >= 0 && !reported[holders[i].Name] {
			reported[holders[i].Name] = true
			conflicts = append(conflicts, Conflict{Name: name, Holder: holders[i]})
		}
	}
	return conflicts
}

// Neighbours returns the holders of c's conflicts, which are all that a review of c needs of the index.
func (x *Index) Neighbours(c *apiextensionsv1.CustomResourceDefinition) []*apiextensionsv1.CustomResourceDefinition {
	var neighbours []*apiextensionsv1.CustomResourceDefinition
	for _, conflict := range x.Conflicts(c) {
		neighbours = append(neighbours, conflict.Holder)
	}
	return neighbours
}
