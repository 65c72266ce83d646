package schemadiff

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

type branch = structuralschema.NestedValueValidation

func hasJunctors(limits *structuralschema.ValueValidation) bool {
	return len(limits.AllOf)+len(limits.AnyOf)+len(limits.OneOf) > 0 || limits.Not != nil
}

// branchesOf returns the schemas directly in allOf, anyOf, oneOf and not.
func branchesOf(limits *structuralschema.ValueValidation) []branch {
	return slices.Concat(limits.AllOf, limits.AnyOf, limits.OneOf, optionalBranch(limits.Not))
}

func optionalBranch(b *branch) []branch {
	if b == nil {
		return nil
	}
	return []branch{*b}
}

func (c *comparison) compareJunctors(old, next *schema.Node) {
	if !hasJunctors(next.Limits) {
		return
	}
	var changed []string
	if before, after := spell(old.Limits.AllOf), spell(next.Limits.AllOf); len(without(after, before)) > 0 {
		changed = append(changed, "allOf")
	}
	if before, after := spell(old.Limits.AnyOf), spell(next.Limits.AnyOf); len(after) > 0 && (len(before) == 0 || len(without(before, after)) > 0) {
		changed = append(changed, "anyOf")
	}
	if before, after := spell(old.Limits.OneOf), spell(next.Limits.OneOf); len(after) > 0 && !slices.Equal(before, after) {
		changed = append(changed, "oneOf")
	}
	if before, after := spell(optionalBranch(old.Limits.Not)), spell(optionalBranch(next.Limits.Not)); len(after) > 0 && !slices.Equal(before, after) {
		changed = append(changed, "not")
	}
	for _, keyword := range changed {
		change := Change{
			Keyword: keyword, Old: junctorData(c.old, old, keyword), New: junctorData(c.next, next, keyword),
			Effects: invalidatesIf(!c.keepsEveryCombination(old, next) && c.mayBreak(old, next, keyword)),
		}
		if change.Old == nil {
			c.add(next, change, "gets a new %s", keyword)
		} else {
			c.add(next, change, "changes its %s", keyword)
		}
	}
	c.recheckJunctors(old, next)
}

// recheckJunctors proves junctors that read a field which appears. Where that fails, its appearing is at fault.
func (c *comparison) recheckJunctors(old, next *schema.Node) {
	if !hasJunctors(next.Limits) {
		return
	}
	var causes []*Change
	for _, a := range c.alterations {
		if a.field != next && a.field.Within(next) && a.kind != celsyntax.Retyped && junctorsSee(next.Limits, a.field.PathFrom(next)) {
			causes = append(causes, a.cause)
		}
	}
	if len(causes) > 0 && !c.keepsEveryCombination(old, next) {
		for _, cause := range causes {
			cause.Effects |= Invalidates
		}
	}
}

// junctorsAboveSee reports whether a junctor of a value around a field can see the field.
func junctorsAboveSee(n *schema.Node) bool {
	return n.Parent.Nearest(func(above *schema.Node) bool {
		return hasJunctors(above.Limits) && junctorsSee(above.Limits, n.PathFrom(above))
	}) != nil
}

// junctorsSee reports whether the junctors of a value can see the field at the end of a path into it.
func junctorsSee(limits *structuralschema.ValueValidation, path []*schema.Node) bool {
	return slices.ContainsFunc(branchesOf(limits), func(b branch) bool { return branchSees(&b, path) })
}

func branchSees(b *branch, path []*schema.Node) bool {
	if len(path) == 0 || len(b.Enum) > 0 || junctorsSee(&b.ValueValidation, path) {
		return true
	}
	step := path[0]
	switch step.Step {
	case schema.Item:
		return b.Items != nil && branchSees(b.Items, path[1:])
	case schema.MapValue:
		return len(b.Properties) > 0
	default:
		countsIt := slices.Contains(b.Required, step.Name) || b.MinProperties != nil || b.MaxProperties != nil
		property, named := b.Properties[step.Name]
		return len(path) == 1 && countsIt || named && branchSees(&property, path[1:])
	}
}

// requiredNames adds the names that junctors require to a set. It is false if they ask for anything else.
func requiredNames(limits *structuralschema.ValueValidation, names map[string]bool) bool {
	for _, b := range branchesOf(limits) {
		for _, name := range b.Required {
			names[name] = true
		}
		for _, property := range b.Properties {
			if !reflect.ValueOf(property).IsZero() {
				return false
			}
		}
		rest := b
		rest.Required, rest.AllOf, rest.AnyOf, rest.OneOf, rest.Not, rest.Properties = nil, nil, nil, nil, nil, nil
		if !reflect.ValueOf(rest).IsZero() || !requiredNames(&b.ValueValidation, names) {
			return false
		}
	}
	return true
}

// The limits of trying combinations: the optional properties of one object, and the tries for one CRD.
const (
	mostOptionalNames = 10
	mostCombinations  = 100_000
)

// keepsEveryCombination proves junctors that ask only which properties are there, by trying each set that an
// object could have.
func (c *comparison) keepsEveryCombination(old, next *schema.Node) bool {
	named := map[string]bool{}
	if old.Type != "object" || !requiredNames(old.Limits, named) || !requiredNames(next.Limits, named) {
		return false
	}
	var always, optional, defaulted []string
	for _, name := range slices.Sorted(maps.Keys(named)) {
		before := old.Key(name)
		switch {
		case slices.Contains(old.Limits.Required, name) || before != nil && before.Step == schema.Property && before.HasDefault():
			always = append(always, name)
		case before != nil || !old.Closed():
			optional = append(optional, name)
		}
		switch c.upgrade.Alteration(next.Property(name)).Kind {
		case celsyntax.Unpredictable:
			return false
		case celsyntax.Defaulted:
			defaulted = append(defaulted, name)
		case celsyntax.Unaltered, celsyntax.Retyped:
		}
	}
	if len(optional) > mostOptionalNames || c.combinations > mostCombinations {
		return false
	}
	c.combinations += 1 << len(optional)
	for chosen := range 1 << len(optional) {
		stored := slices.Clone(always)
		for i, name := range optional {
			if chosen>>i&1 == 1 {
				stored = append(stored, name)
			}
		}
		kept := slices.DeleteFunc(slices.Clone(stored), func(name string) bool { return next.Key(name) == nil && next.Closed() })
		if old.MeetsJunctors(objectWith(stored)) && !next.MeetsJunctors(objectWith(append(kept, defaulted...))) {
			return false
		}
	}
	return true
}

func objectWith(names []string) map[string]any {
	object := make(map[string]any, len(names))
	for _, name := range names {
		object[name] = true
	}
	return object
}

// spell writes branches so that those that differ only in order are equal. It leaves out the ones that
// generators write for an int-or-string, which only repeat its type.
func spell(branches []branch) []string {
	var spelt []string
	for _, b := range branches {
		if b.ForbiddenGenerics.Type != "" || len(b.AnyOf) > 0 && b.AnyOf[0].ForbiddenGenerics.Type != "" {
			continue
		}
		own := b.ValueValidation
		own.Required = slices.Sorted(slices.Values(own.Required))
		own.Enum = slices.SortedFunc(slices.Values(own.Enum), func(x, y structuralschema.JSON) int {
			return strings.Compare(text.ShowWhole(x), text.ShowWhole(y))
		})
		below := map[string][]string{
			"allOf": spell(own.AllOf), "anyOf": spell(own.AnyOf), "oneOf": spell(own.OneOf),
			"not": spell(optionalBranch(own.Not)), "items": spell(optionalBranch(b.Items)),
		}
		for name, property := range b.Properties {
			below["."+name] = spell([]branch{property})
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
