package engine

import (
	"cmp"
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/defaulting"
	"github.com/crdguard/crdguard/pkg/pruning"
	"github.com/crdguard/crdguard/pkg/rules"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/pkg/validation"
)

var (
	// refusalChecks find what the API server refuses by itself, and faultChecks what it accepts.
	refusalChecks = slices.Concat(validation.Refusals, rules.Refusals)
	faultChecks   = slices.Concat(validation.Checks, defaulting.Checks, pruning.Checks, rules.Checks)

	provingChecks = slices.DeleteFunc(slices.Clone(faultChecks), func(c *pass.Check) bool { return c.Severity == check.Note })
	noteChecks    = slices.DeleteFunc(slices.Clone(faultChecks), func(c *pass.Check) bool { return c.Severity != check.Note })

	allChecks = slices.SortedFunc(slices.Values(slices.Concat(refusalChecks, faultChecks, upgrade.Checks, upgrade.AuditChecks, []*pass.Check{
		validation.UnknownKeyword, validation.NameConflict, validation.ObjectInvalid, validation.ObjectUnknownField, validation.StoredInvalid,
		InputInvalid, KindUnknown, NoSample, ObjectsUnread, CheckCrashed, SearchLimit, tokenLeft,
	})), func(a, b *pass.Check) int { return cmp.Compare(a.Name, b.Name) })
)

// Checks returns every check, by name.
func Checks() []*pass.Check { return slices.Clone(allChecks) }

// Lookup returns the check of that name.
func Lookup(name string) (*pass.Check, bool) {
	i, found := slices.BinarySearchFunc(allChecks, name, func(c *pass.Check, name string) int { return cmp.Compare(c.Name, name) })
	if !found {
		return nil, false
	}
	return allChecks[i], true
}
