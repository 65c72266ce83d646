package upgrade

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/crdguard/crdguard/pkg/crd"
)

func (c comparer) compareJunctors(old, next *crd.Node) {
	report := func(keyword string, before, after []string) {
		verb := "changes its"
		if len(before) == 0 {
			verb = "gets a new"
		}
		c.add(next, keyword, invalidates, "%s %s", verb, keyword).detail = strings.Join(slices.Concat(before, after), ";")
	}
	within := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(branch string) bool { return !slices.Contains(all, branch) })
	}
	if before, after := spell(old.Limits.AllOf), spell(next.Limits.AllOf); !within(after, before) {
		report("allOf", before, after)
	}
	if before, after := spell(old.Limits.AnyOf), spell(next.Limits.AnyOf); len(after) > 0 && (len(before) == 0 || !within(before, after)) {
		report("anyOf", before, after)
	}
	if before, after := spell(old.Limits.OneOf), spell(next.Limits.OneOf); len(after) > 0 && !slices.Equal(before, after) {
		// A further branch that needs a field which no stored object has leaves each with the one that it had.
		possible := slices.DeleteFunc(slices.Clone(next.Limits.OneOf), func(branch schema.NestedValueValidation) bool {
			return slices.ContainsFunc(branch.Required, func(name string) bool { return isAbsent(old, next.Property(name)) })
		})
		if len(before) == 0 || !slices.Equal(before, spell(possible)) {
			report("oneOf", before, after)
		}
	}
	if before, after := spellOne(old.Limits.Not), spellOne(next.Limits.Not); len(after) > 0 && !slices.Equal(before, after) {
		report("not", before, after)
	}
}

// isAbsent reports whether no stored value of old has the property, nor gets it by a default.
func isAbsent(old, property *crd.Node) bool {
	return property != nil && !property.HasDefault() && old.Property(property.Name) == nil && old.Closed()
}

func spellOne(branch *schema.NestedValueValidation) []string {
	if branch == nil {
		return nil
	}
	return spell([]schema.NestedValueValidation{*branch})
}

// spell writes branches so that those that differ only in order are equal. It leaves out the ones that
// generators write for an int-or-string, which only repeat its type.
func spell(branches []schema.NestedValueValidation) []string {
	var spelt []string
	for _, branch := range branches {
		if branch.ForbiddenGenerics.Type != "" || len(branch.AnyOf) > 0 && branch.AnyOf[0].ForbiddenGenerics.Type != "" {
			continue
		}
		own := branch.ValueValidation
		own.Required = slices.Sorted(slices.Values(own.Required))
		own.Enum = slices.SortedFunc(slices.Values(own.Enum), func(a, b schema.JSON) int { return strings.Compare(crd.ShowWhole(a), crd.ShowWhole(b)) })
		below := map[string][]string{
			"allOf": spell(own.AllOf), "anyOf": spell(own.AnyOf), "oneOf": spell(own.OneOf), "not": spellOne(own.Not), "items": spellOne(branch.Items),
		}
		for name, property := range branch.Properties {
			below["."+name] = spellOne(&property)
		}
		own.AllOf, own.AnyOf, own.OneOf, own.Not = nil, nil, nil, nil
		// Plain joining: quoting the parts again at each level would double their length.
		parts := []string{crd.ShowWhole(own)}
		for _, key := range slices.Sorted(maps.Keys(below)) {
			parts = append(parts, key, "(", strings.Join(below[key], ","), ")")
		}
		spelt = append(spelt, strings.Join(parts, ""))
	}
	slices.Sort(spelt)
	return spelt
}
