package pass

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Confined reports whether the CRD stays usable although no value of n is valid in the version v: objects can
// do without the field, or can be written through the storage version. It is the value of Finding.Confined.
func (p *Pass) Confined(v *schema.Version, n *schema.Node) bool {
	if p.canDoWithout(v, n) {
		return true
	}
	if storage := p.CRD.Storage(); storage != nil && storage.Served {
		return v != storage
	}
	// Every write goes through another version than the storage version, so any version that works will do.
	return slices.ContainsFunc(p.Served(), func(other *schema.Version) bool {
		if other == v {
			return false
		}
		var plan sample.Plan
		if spec := other.Root().Property("spec"); spec != nil {
			plan = sample.Plan{{Node: spec}}
		}
		_, _, found := p.Builder(other).Find(plan, nil)
		return found
	})
}

// canDoWithout reports whether a usable object can have no value for n, or none for a field above it.
func (p *Pass) canDoWithout(v *schema.Version, n *schema.Node) bool {
	for ; n.Step != schema.Root; n = n.Parent {
		// Generators seldom require spec, and an object is of no use without it.
		if n.Name == "spec" && n.Parent.Step == schema.Root {
			return false
		}
		if n.Nullable && n.Allows(nil) || p.canLeaveOut(v, n) {
			return true
		}
	}
	return false
}

// canLeaveOut reports whether a value of n's parent can lack n, as far as the schema and its rules plainly say.
func (p *Pass) canLeaveOut(v *schema.Version, n *schema.Node) bool {
	parent := n.Parent
	least, _ := parent.SizeRange()
	if n.Step != schema.Property {
		return least == 0 && len(parent.RequiredNames()) == 0
	}
	switch {
	case !n.Optional(), n.AlwaysThere(), slices.Contains(parent.RequiredNames(), n.Name):
		return false
	case parent.Closed() && !parent.IsResource() && least >= int64(len(parent.Children)):
		return false
	default:
		return !p.junctorsRequire(v, n) && !p.RulesRequire(v, n)
	}
}

// junctorsRequire reports whether every way to meet the anyOf, oneOf and not of n's parent needs n.
func (p *Pass) junctorsRequire(v *schema.Version, n *schema.Node) bool {
	named := sample.JunctorFields(n.Parent)
	if !slices.Contains(named, n) || !sample.AsksOnlyPresence(n.Parent) {
		return false
	}
	others := slices.DeleteFunc(named, func(other *schema.Node) bool { return other == n })
	objects, complete := p.Builder(v).Presences(n.Parent, others, (*schema.Node).Required)
	if !complete {
		return false
	}
	for object := range objects {
		if n.Parent.MeetsJunctors(object) {
			return false
		}
	}
	return true
}

// RulesRequire reports whether a rule on the parent of the property n passes only if n is there.
func (p *Pass) RulesRequire(v *schema.Version, n *schema.Node) bool {
	return slices.ContainsFunc(n.Parent.Rules, func(r *schema.Rule) bool {
		test := celrule.Test(r)
		if test.Err != nil || test.UsesOldSelf {
			return false
		}
		a := p.Builder(v).Analyze(r, test)
		return a.Ensures([]celsyntax.Condition{{Expr: a.Root(), Want: true}}, celsyntax.Ref{Node: n})
	})
}
