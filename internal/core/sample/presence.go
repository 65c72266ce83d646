package sample

import (
	"iter"
	"reflect"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// mostFreeFields bounds the fields whose every combination is tried.
const mostFreeFields = 10

// subsets visits every combination of some fields. It fails if they are too many.
func (b *Builder) subsets(fields []*schema.Node) (iter.Seq[[]*schema.Node], bool) {
	const subsetsPerAttempt = 4
	if len(fields) > mostFreeFields {
		return nil, false
	}
	b.Spend(1 << len(fields) / subsetsPerAttempt)
	if b.Exhausted() {
		return nil, false
	}
	return func(yield func([]*schema.Node) bool) {
		for chosen := range 1 << len(fields) {
			var subset []*schema.Node
			for i, n := range fields {
				if chosen>>i&1 == 1 {
					subset = append(subset, n)
				}
			}
			if !yield(subset) {
				return
			}
		}
	}, true
}

// AsksOnlyPresence reports whether an object's junctors depend on nothing but which of its properties are there.
func AsksOnlyPresence(n *schema.Node) bool {
	return n.Type == "object" && !slices.ContainsFunc(branches(n.Limits), func(branch *structuralschema.NestedValueValidation) bool {
		rest := *branch
		rest.Required, rest.AllOf, rest.AnyOf, rest.OneOf, rest.Not, rest.Properties = nil, nil, nil, nil, nil, nil
		for _, property := range branch.Properties {
			if !reflect.ValueOf(property).IsZero() {
				return true
			}
		}
		return !reflect.ValueOf(rest).IsZero()
	})
}

// having returns a stand-in for an object with these properties, for junctors that ask only for presence.
func having(properties ...*schema.Node) map[string]any {
	object := make(map[string]any, len(properties))
	for _, n := range properties {
		object[n.Name] = true
	}
	return object
}

// Presences visits a stand-in for each set of properties that a closed object can have, as far as the
// named ones tell them apart. always says which are there in any case. It fails if the sets are too many.
func (b *Builder) Presences(n *schema.Node, named []*schema.Node, always func(*schema.Node) bool) (iter.Seq[map[string]any], bool) {
	fixed := slices.DeleteFunc(slices.Clone(named), func(m *schema.Node) bool { return !always(m) })
	subsets, ok := b.subsets(slices.DeleteFunc(slices.Clone(named), always))
	if !ok || !n.Closed() || n.IsResource() {
		return nil, false
	}
	return func(yield func(map[string]any) bool) {
		for subset := range subsets {
			if !yield(having(append(subset, fixed...)...)) {
				return
			}
		}
	}, true
}

// JunctorsImpossible reports whether provably no object meets n's junctors while it has the properties that always picks.
func (b *Builder) JunctorsImpossible(n *schema.Node, always func(*schema.Node) bool) bool {
	if len(branches(n.Limits)) == 0 || !AsksOnlyPresence(n) {
		return false
	}
	objects, ok := b.Presences(n, JunctorFields(n), always)
	if !ok {
		return false
	}
	for object := range objects {
		if n.MeetsJunctors(object) {
			return false
		}
	}
	return true
}
