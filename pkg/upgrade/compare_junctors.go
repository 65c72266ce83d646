package upgrade

import (
	"maps"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

func (c comparer) compareJunctors(old, next *schema.Node) {
	if c.keepsEveryCombination(old, next) {
		return
	}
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
		report("oneOf", before, after)
	}
	if before, after := spellOne(old.Limits.Not), spellOne(next.Limits.Not); len(after) > 0 && !slices.Equal(before, after) {
		report("not", before, after)
	}
}

const mostNamed = 64

// keepsEveryCombination decides junctors that ask only which properties are there, by trying each set that an object could have.
func (c comparer) keepsEveryCombination(old, next *schema.Node) bool {
	named := sample.JunctorFields(next)
	if len(named) == 0 || len(named) > mostNamed || !sample.AsksOnlyPresence(old) || !sample.AsksOnlyPresence(next) {
		return false
	}
	fields := sample.JunctorFields(old)
	for _, n := range named {
		if before := old.Property(n.Name); before != nil && !slices.Contains(fields, before) {
			fields = append(fields, before)
		}
	}
	objects, ok := c.builder.Presences(old, fields, (*schema.Node).AlwaysThere)
	if !ok {
		return false
	}
	for object := range objects {
		if old.MeetsJunctors(object) && !next.MeetsJunctors(object) {
			return false
		}
	}
	return true
}

func spellOne(branch *structuralschema.NestedValueValidation) []string {
	if branch == nil {
		return nil
	}
	return spell([]structuralschema.NestedValueValidation{*branch})
}

// spell writes branches so that those that differ only in order are equal. It leaves out the ones that
// generators write for an int-or-string, which only repeat its type.
func spell(branches []structuralschema.NestedValueValidation) []string {
	var spelt []string
	for _, branch := range branches {
		if branch.ForbiddenGenerics.Type != "" || len(branch.AnyOf) > 0 && branch.AnyOf[0].ForbiddenGenerics.Type != "" {
			continue
		}
		own := branch.ValueValidation
		own.Required = slices.Sorted(slices.Values(own.Required))
		own.Enum = slices.SortedFunc(slices.Values(own.Enum), func(a, b structuralschema.JSON) int { return strings.Compare(text.ShowWhole(a), text.ShowWhole(b)) })
		below := map[string][]string{
			"allOf": spell(own.AllOf), "anyOf": spell(own.AnyOf), "oneOf": spell(own.OneOf), "not": spellOne(own.Not), "items": spellOne(branch.Items),
		}
		for name, property := range branch.Properties {
			below["."+name] = spellOne(&property)
		}
		own.AllOf, own.AnyOf, own.OneOf, own.Not = nil, nil, nil, nil
		// Plain joining: quoting the parts again at each level would double their length.
		parts := []string{text.ShowWhole(own)}
		for _, key := range slices.Sorted(maps.Keys(below)) {
			parts = append(parts, key, "(", strings.Join(below[key], ","), ")")
		}
		spelt = append(spelt, strings.Join(parts, ""))
	}
	slices.Sort(spelt)
	return spelt
}
