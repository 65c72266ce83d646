package schemadiff

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// compareLimits compares the keywords that constrain one value, junctors apart.
func (c *comparison) compareLimits(old, next *schema.Node) {
	if old.TypeName() == next.TypeName() && reflect.DeepEqual(old.Limits, next.Limits) && !c.changesAPIVersion(next) {
		return
	}
	c.compareEnums(old, next)
	c.compareRequired(old, next)
	c.compareSizes(old, next)
	c.compareNumbers(old, next)
	c.comparePatterns(old, next)
	c.compareFormats(old, next)
	if c.changesAPIVersion(next) && !next.Allows(c.next.APIVersion()) {
		c.add(next, Change{Keyword: fieldKeyword, New: schemaData(c.next, next), Effects: Invalidates}, "cannot be %s", c.next.APIVersion())
	}
}

func isAPIVersion(n *schema.Node) bool { return n.Name == "apiVersion" && n.Parent.Step == schema.Root }

func (c *comparison) changesAPIVersion(n *schema.Node) bool {
	return isAPIVersion(n) && c.old.Name != c.next.Name
}

// possibleValues returns every value that a stored object can have for a field, if they can be listed.
func (c *comparison) possibleValues(old *schema.Node) (values []any, listed bool) {
	switch {
	case isAPIVersion(old):
		return []any{c.next.APIVersion()}, true // Conversion sets it.
	case old.Name == "kind" && old.Parent.Step == schema.Root:
		return []any{c.next.CRD.Definition.Spec.Names.Kind}, true
	case len(old.Limits.Enum) == 0 || !slices.Contains([]string{"string", "integer", "boolean"}, old.Type):
		// An enum does not list all values of a number: the API server takes 1.5 for a listed 1.
		return nil, false
	}
	return slices.DeleteFunc(schema.EnumValues(old.Limits.Enum), func(value any) bool { return len(old.ViolationsOfListed(value)) > 0 }), true
}

// mayBreak is false if the field's possible values can be listed, and none breaks that keyword of the new schema.
func (c *comparison) mayBreak(old, next *schema.Node, keyword string) bool {
	values, listed := c.possibleValues(old)
	return !listed || slices.ContainsFunc(values, func(value any) bool {
		return slices.ContainsFunc(next.ViolationsOfListed(value), func(v schema.Violation) bool {
			// A format decides which types pass, and how large a number and its bounds may be.
			return v.Keyword == keyword || keyword == "format" || v.Keyword == "format"
		})
	})
}

// tighten lists a keyword that is stricter than before. unproved is false if the old schema's other keywords imply it.
func (c *comparison) tighten(old, next *schema.Node, change Change, unproved bool, format string, args ...any) *Change {
	change.Effects = invalidatesIf(unproved && c.mayBreak(old, next, change.Keyword))
	return c.add(next, change, format, args...)
}

func (c *comparison) compareEnums(old, next *schema.Node) {
	before, after := schema.EnumValues(old.Limits.Enum), schema.EnumValues(next.Limits.Enum)
	if len(after) == 0 {
		return
	}
	allowed := map[string]bool{}
	for _, value := range after {
		allowed[text.ShowWhole(value)] = true
	}
	isLost := func(value any) bool { return !allowed[text.ShowWhole(value)] }
	possible, listed := c.possibleValues(old)
	change := Change{Keyword: "enum", New: after, Effects: invalidatesIf(!listed || slices.ContainsFunc(possible, isLost))}
	if len(before) == 0 {
		c.add(next, change, "is now limited to %s", text.Show(after))
		return
	}
	var lost []string
	for _, value := range before {
		if isLost(value) {
			lost = append(lost, text.Show(value))
		}
	}
	if len(lost) > 0 {
		change.Old = before
		c.add(next, change, "no longer allows %s", text.List(lost))
	}
}

func (c *comparison) compareRequired(old, next *schema.Node) {
	for _, name := range without(next.Limits.Required, old.Limits.Required) {
		before, after := old.Property(name), next.Property(name)
		wasThere := before != nil && (!before.Optional() || before.HasDefault()) && (!before.HasDefault() || !c.reliesOnDefault(before))
		isThere := after != nil && after.HasDefault() || wasThere && (after != nil || !next.Closed())
		// A create drops the status, even one from a default.
		isDropped := name == "status" && next.Step == schema.Root && c.next.HasStatus()
		canBeObject := old.Type == "object" || isUntyped(old)
		change := Change{Keyword: "required", New: name, Effects: invalidatesIf(canBeObject && (!isThere || isDropped))}
		c.add(next, change, "now requires %s", name).Path = next.Steps().Key(name)
	}
}

func (c *comparison) compareSizes(old, next *schema.Node) {
	for _, keywords := range schema.SizeKeywords {
		applies := keywords == old.Sized() || isUntyped(old)
		least, most := sizeRange(old, keywords)
		before, after := schema.SizeLimit(old.Limits, keywords[0]), schema.SizeLimit(next.Limits, keywords[0])
		if after != nil && *after > 0 && (before == nil || *after > *before) {
			c.tighten(old, next, Change{Keyword: keywords[0], Old: asJSON(before), New: *after}, applies && *after > least,
				"%s", describeBound(keywords[0], "raises", before, *after))
		}
		before, after = schema.SizeLimit(old.Limits, keywords[1]), schema.SizeLimit(next.Limits, keywords[1])
		if after != nil && (before == nil || *after < *before) {
			c.tighten(old, next, Change{Keyword: keywords[1], Old: asJSON(before), New: *after}, applies && *after < most,
				"%s", describeBound(keywords[1], "lowers", before, *after))
		}
	}
}

// sizeRange returns the sizes that stored values can have, as all of the old schema implies.
func sizeRange(old *schema.Node, keywords [2]string) (least, most int64) {
	if keywords != old.Sized() {
		return 0, schema.Unlimited
	}
	least, most = old.SizeRange()
	switch {
	case old.Type == "object":
		least = max(least, int64(len(without(old.Limits.Required, nil))))
	case old.Type == "string" && !old.Allows(""):
		least = max(least, 1)
	}
	if old.Closed() && !old.IsResource() {
		most = min(most, int64(len(old.Children)))
	}
	return least, most
}

func describeBound[T comparable](keyword, verb string, before *T, after T) string {
	switch {
	case before == nil:
		return fmt.Sprintf("gets %s: %s", keyword, text.Show(after))
	case *before == after:
		return fmt.Sprintf("now excludes its %s %s", keyword, text.Show(after))
	default:
		return fmt.Sprintf("%s its %s from %s to %s", verb, keyword, text.Show(before), text.Show(after))
	}
}
