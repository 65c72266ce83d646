package schemadiff

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/text"
)

// Groups joins the changes that differ only in their version, and keeps their order.
func Groups(changes []Change) [][]*Change {
	var groups [][]*Change
	indexOf := map[string]int{}
	for i := range changes {
		c := &changes[i]
		version := ""
		if slices.Equal(c.Path, apiVersionPath) {
			version = c.Version // The change is to the version itself.
		}
		data := text.ShowWhole([]any{c.Kind, version, c.From, c.Path, c.Keyword, c.Old, c.New})
		index, known := indexOf[data]
		if !known {
			index, groups = len(groups), append(groups, nil)
			indexOf[data] = index
		}
		groups[index] = append(groups[index], c)
	}
	return groups
}
