package schema

// BrokenFromAbove returns a keyword that a value of n breaks in the allOf of a field above n, or "" if there is none.
func (n *Node) BrokenFromAbove(value any) (keyword string) {
	for _, branch := range n.inheritedBranches() {
		inherited := constraint{ValueValidation: &branch.ValueValidation, release: n.tree.release}
		if inherited.meets(branch, value) {
			continue
		}
		keyword = "allOf" // The fault may lie in a part of the value.
		inherited.check(value, func(broken, _ string) { keyword = broken })
		return keyword
	}
	return ""
}
