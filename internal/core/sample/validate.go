package sample

import (
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Validate returns the constraints that a value of n breaks once it has its defaults. As in the API server,
// rules run only on a value of the right shape.
func (b *Builder) Validate(n *schema.Node, value any) []schema.Violation {
	b.spendOn(n, value)
	value = n.WithDefaults(value)
	if violations := n.Violations(value); len(violations) > 0 {
		return violations
	}
	tripped, _ := b.Run(nil, n, value, nil)
	return tripped
}

// Run runs one rule, or all if it is nil, on a value that has its defaults. It runs none once the work is used up.
func (b *Builder) Run(only *schema.Rule, n *schema.Node, value, old any) (tripped []schema.Violation, cost uint64) {
	if b.Exhausted() {
		return nil, 0
	}
	t := celrule.Runner{Exact: true}
	if only != nil {
		t.Only = func(r *schema.Rule) bool { return r == only }
	}
	tripped = t.Run(n, value, old)
	b.work.cost += t.Counted
	return tripped, t.Counted
}

var errExhausted = errors.New("the limit of work is reached")

// Evaluate runs one expression of a rule on a value of the rule's node, once it has its defaults.
func (b *Builder) Evaluate(a *Planner, value, old any) (any, error) {
	n, t := a.Rule.Node, celrule.Runner{Exact: true}
	if !b.spendOn(n, value) {
		return nil, errExhausted
	}
	defer func() { b.work.cost += t.Counted }()
	return t.Evaluate(a.Rule, a.Expression, n.WithDefaults(value), n.WithDefaults(old))
}

// ValidateWrite returns the constraints that a create, or an update of old, breaks. A status that the
// status subresource guards counts as written through it, after the rest.
func (b *Builder) ValidateWrite(object, old map[string]any) []schema.Violation {
	if _, hasStatus := object["status"]; old == nil && hasStatus && b.version.HasStatus() {
		old = maps.Clone(object)
		delete(old, "status")
		if violations := b.ValidateWrite(old, nil); len(violations) > 0 {
			return violations
		}
	}
	root := b.version.Root()
	b.spendOn(root, object)
	object, violations := b.decoded(object)
	if len(violations) > 0 {
		return violations
	}
	var previous any
	if old != nil {
		previous, _ = b.decoded(old)
	} else if b.version.HasStatus() {
		delete(object, "status")
	}
	if violations = root.Violations(object); len(violations) > 0 {
		return violations
	}
	name := root.Property("metadata").Property("name")
	if value, _ := Locate(object, name).Get(object); !allows(name, value) {
		return []schema.Violation{{Node: name, Keyword: "format"}}
	}
	for _, err := range apiserver.ScaleErrors(b.version, object) {
		n, _ := root.Follow(schema.ScalePath(err.Field))
		violations = append(violations, schema.Violation{Node: n, Keyword: "scale", Err: errors.New(err.Detail)})
	}
	if len(violations) > 0 {
		return violations
	}
	violations, _ = b.Run(nil, root, object, previous)
	return violations
}

// decoded returns a pruned and defaulted copy of an object, or what keeps it from being decoded.
func (b *Builder) decoded(object map[string]any) (map[string]any, []schema.Violation) {
	root := b.version.Root()
	object = runtime.DeepCopyJSON(object)
	if _, malformed := root.Prune(object); malformed != nil {
		n, _ := root.Follow(fieldpath.Resolve(object, malformed.Field))
		return nil, []schema.Violation{{Node: n, Keyword: schema.EmbeddedKeyword, Key: malformed.Detail, Err: malformed}}
	}
	root.ApplyDefaults(object)
	return object, nil
}
