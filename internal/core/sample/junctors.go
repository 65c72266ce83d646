package sample

import (
	"maps"
	"reflect"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// junctorRepairs tries to meet each branch, by itself and with what only the others require left out.
func (b *Builder) junctorRepairs(n *schema.Node, limits *structuralschema.ValueValidation) []Plan {
	var plans []Plan
	named := JunctorFields(n)
	for _, branch := range branches(limits) {
		b.Spend(len(n.Children) / mostPlans)
		if len(plans) > mostSearchAttempts || b.Exhausted() {
			return plans
		}
		plan := b.toMeet(n, branch)
		alone := slices.Clone(plan)
		for _, child := range named {
			if !slices.Contains(branch.Required, child.Name) && child.Optional() {
				alone = append(alone, Edit{Node: child, Op: Remove})
			}
		}
		plans = append(plans, plan, alone)
	}
	for _, child := range named {
		plans = append(plans, removal(child)...)
	}
	for _, child := range append(named, n) {
		for _, value := range b.Alternatives(child) {
			plans = append(plans, Plan{{Node: child, Op: Set, Value: value}})
		}
	}
	return plans
}

func (b *Builder) toMeet(n *schema.Node, branch *structuralschema.NestedValueValidation) (plan Plan) {
	if len(branch.Enum) > 0 {
		return Plan{{Node: n, Op: Set, Value: branch.Enum[0].Object}}
	}
	if s, found := inFormat(branch.Format); found {
		return Plan{{Node: n, Op: Set, Value: s}}
	}
	if branch.Pattern != "" {
		if s, result := b.Shortest(pattern.Language{Patterns: []string{branch.Pattern}, Most: mostElements}); result == pattern.Found {
			return Plan{{Node: n, Op: Set, Value: s}}
		}
	}
	for _, child := range n.Children {
		if slices.Contains(branch.Required, child.Name) {
			plan = append(plan, Edit{Node: child})
		}
		if property, found := branch.Properties[child.Name]; found {
			plan = append(plan, b.toMeet(child, &property)...)
		}
	}
	return plan
}

// branches returns every schema nested in allOf, anyOf, oneOf and not, at any depth.
func branches(limits *structuralschema.ValueValidation) []*structuralschema.NestedValueValidation {
	var all []*structuralschema.NestedValueValidation
	add := func(branch *structuralschema.NestedValueValidation) {
		all = append(append(all, branch), branches(&branch.ValueValidation)...)
	}
	for _, junctor := range [][]structuralschema.NestedValueValidation{limits.OneOf, limits.AnyOf, limits.AllOf} {
		for i := range junctor {
			add(&junctor[i])
		}
	}
	if limits.Not != nil {
		add(limits.Not)
	}
	return all
}

// JunctorFields returns the properties that n's allOf, anyOf, oneOf and not speak of.
func JunctorFields(n *schema.Node) []*schema.Node {
	all := branches(n.Limits)
	if len(all) == 0 {
		return nil
	}
	named := sets.New[string]()
	for _, branch := range all {
		named.Insert(branch.Required...).Insert(slices.Collect(maps.Keys(branch.Properties))...)
	}
	return slices.DeleteFunc(slices.Clone(n.Children), func(child *schema.Node) bool { return !named.Has(child.Name) })
}

// JunctorsReadValue reports whether its parent's junctors ask more of a property than to be there or not.
func JunctorsReadValue(n *schema.Node) bool {
	return n.Step == schema.Property && slices.ContainsFunc(branches(n.Parent.Limits), func(branch *structuralschema.NestedValueValidation) bool {
		property, isNamed := branch.Properties[n.Name]
		return isNamed && !reflect.ValueOf(property).IsZero() || len(branch.Enum) > 0
	})
}
