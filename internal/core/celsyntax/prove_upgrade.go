package celsyntax

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// Upgrade says how an object that was valid under one version appears under another. A field that it says
// nothing about keeps its value, and is absent if the old schema pruned it.
type Upgrade struct {
	old, next *schema.Version

	alterations map[*schema.Node]Alteration
	// holdsAltered has the fields whose value is altered, in whole or in part.
	holdsAltered map[*schema.Node]bool
	// selfOnly has the fields given to DefaultOnlyInSelf, and holdsSelfOnly those and all above them.
	selfOnly, holdsSelfOnly map[*schema.Node]bool
}

// AlterationKind is a way in which rules see a field differently after an upgrade.
type AlterationKind int8

const (
	// Unaltered is a field that rules see as before.
	Unaltered AlterationKind = iota
	// Defaulted is a field that gets a value where it had none.
	Defaulted
	// Retyped is a field that is there whenever it was, and whose value reads or compares differently.
	Retyped
	// Unpredictable is a field of which nothing is known, not even whether it is there.
	Unpredictable
)

// Alteration is what an upgrade does to one field.
type Alteration struct {
	Kind AlterationKind
	// Default is the value of a field that is Defaulted.
	Default any
}

// NewUpgrade returns an upgrade that alters nothing.
func NewUpgrade(old, next *schema.Version) *Upgrade {
	return &Upgrade{
		old: old, next: next,
		alterations:  map[*schema.Node]Alteration{},
		holdsAltered: map[*schema.Node]bool{}, selfOnly: map[*schema.Node]bool{}, holdsSelfOnly: map[*schema.Node]bool{},
	}
}

// Alter records what happens to a field of the new schema. Two kinds of alteration make it Unpredictable.
func (u *Upgrade) Alter(n *schema.Node, a Alteration) {
	if earlier := u.alterations[n].Kind; earlier != Unaltered && earlier != a.Kind {
		a = Alteration{Kind: Unpredictable}
	}
	u.alterations[n] = a
	if a.Kind == Defaulted {
		n = n.Parent // Where the field is stored, its own value stays as it is.
	}
	markUpwards(u.holdsAltered, n)
}

// Alteration returns what was recorded for a field of the new schema.
func (u *Upgrade) Alteration(n *schema.Node) Alteration { return u.alterations[n] }

// DefaultOnlyInSelf records a field of the new schema whose default a write gets and the stored object may
// lack, as when it is stored in another version. There self and oldSelf differ even in a Rewrite.
func (u *Upgrade) DefaultOnlyInSelf(n *schema.Node) {
	u.selfOnly[n] = true
	markUpwards(u.holdsSelfOnly, n)
}

func markUpwards(marks map[*schema.Node]bool, n *schema.Node) {
	for ; n != nil && !marks[n]; n = n.Parent {
		marks[n] = true
	}
}

// mayLackDefaults reports whether a field's value in oldSelf may lack a default that it has in self.
func (u *Upgrade) mayLackDefaults(n *schema.Node) bool {
	return u.holdsSelfOnly[n] || n.Nearest(func(above *schema.Node) bool { return u.selfOnly[above] }) != nil
}

// Alters reports whether an expression that reads these fields may give another result after the upgrade.
func (u *Upgrade) Alters(r Reads) bool {
	return slices.ContainsFunc(r.whole, func(n *schema.Node) bool { return u.holdsAltered[n] }) ||
		slices.ContainsFunc(r.reached, func(n *schema.Node) bool {
			return u.alterations[n].Kind == Defaulted || u.alterations[n].Kind == Unpredictable
		})
}
