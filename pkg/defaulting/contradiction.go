package defaulting

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// findContradiction reports defaults that break the constraint with no help from the user. It is true if they do.
func (c constraint) findContradiction(p *pass.Pass, defaulted []*schema.Node) bool {
	var relyOnAll sample.Plan
	var names []string
	for _, n := range defaulted {
		relyOnAll, names = append(relyOnAll, relyOn(n)...), append(names, n.Name)
	}
	smallest := c.builder.Apply(c.node, c.builder.Minimal(c.node), relyOnAll)
	broken, _ := c.brokenBy(c.builder.Proofs, c.node.WithDefaults(smallest))
	if broken == nil {
		return false
	}
	impossible := c.isImpossible((*schema.Node).AlwaysThere)
	if !impossible && !c.readsOnly(defaulted) {
		return false
	}
	if c.node.HasDefault() {
		if _, invalid := c.brokenBy(c.builder.Proofs, c.node.WithDefaults(c.node.Default.Object)); invalid {
			return true // The parent's own default is invalid, and reported as that.
		}
	}
	if impossible && c.isImpossible((*schema.Node).Required) {
		return true // The defaults are not to blame.
	}
	f := p.ReportField(c.version, defaulted[0], "default", "with the default of %s, %s %s", text.List(names), c.node.Label(), c.reason(broken, defaulted[0]))
	f.SetCause(broken.Constraint())
	c.attachWitness(f, relyOnAll)
	switch {
	case impossible:
		f.Severity = check.Error
		f.Message += ", whatever else is set"
	case onlyAskForAValue(defaulted):
		f.Severity = check.Note
	}
	return true
}

// readsOnly reports whether the constraint reads nothing but these fields and those on the way to them.
func (c constraint) readsOnly(fields []*schema.Node) bool {
	for _, read := range c.fields {
		if !slices.ContainsFunc(fields, func(n *schema.Node) bool { return n.Within(read) }) {
			return false
		}
	}
	return true
}

// onlyAskForAValue reports whether all the defaults are empty. A constraint that refuses them is then meant to
// make the user give a value, as when a shared type defaults a name to "" and a rule requires the name.
func onlyAskForAValue(defaulted []*schema.Node) bool {
	if len(defaulted) == 1 && slices.Contains([]string{"boolean", "integer", "number"}, defaulted[0].Type) {
		return false // By itself, false or 0 is a value like any other.
	}
	return !slices.ContainsFunc(defaulted, func(n *schema.Node) bool { return !jsonvalue.IsEmpty(n.Default.Object) })
}

// isImpossible is true only with a proof that no value meets the constraint while it has the properties that always picks.
func (c constraint) isImpossible(always func(*schema.Node) bool) bool {
	if c.rule == nil {
		_, most := c.node.SizeRange()
		forced := slices.DeleteFunc(slices.Clone(c.node.Children), func(n *schema.Node) bool { return !always(n) })
		return int64(len(forced)) > most || c.builder.JunctorsImpossible(c.node, always)
	}
	if c.readsValue(c.node) || slices.ContainsFunc(c.fields, func(n *schema.Node) bool { return c.readsValue(n) || n.Nullable || n.Parent != c.node }) {
		return false
	}
	objects, ok := c.builder.Presences(c.node, c.fields, always)
	if !ok {
		return false
	}
	for object := range objects {
		for name := range object {
			object[name] = c.builder.Minimal(c.node.Property(name))
		}
		if tripped, _ := c.builder.Proofs.Run(c.rule, c.node, object, nil); len(tripped) == 0 || tripped[0].Err != nil {
			return false
		}
	}
	return true
}
