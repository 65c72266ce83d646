package defaulting

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

// Conflict finds defaults that get in the way of a constraint above them.
var Conflict = &check.Check{
	Name:     "default-conflict",
	Severity: check.Warning,
	Summary:  "A default conflicts with a rule, oneOf or maxProperties of its parent.",
	Explanation: "Defaults are applied before validation, so a field with a default is always there. A constraint that " +
		"excludes it then makes the alternative unusable. It is an error if the defaults alone make the parent " +
		"impossible, and a note if no witness shows it.",
	Example: `source:
  type: object
  oneOf: [{required: [branch]}, {required: [tag]}]
  properties:
    branch: {type: string, default: main}
    tag: {type: string}`,
	Remedy: "Drop the default and apply it in the controller, or let the constraint allow for it.",
	Run: func(p *check.Pass) {
		for v, n := range p.Nodes() {
			if len(n.Rules) == 0 && !slices.ContainsFunc(n.Children, (*crd.Node).HasDefault) {
				continue
			}
			for _, c := range constraintsOf(p, v, n) {
				c.findConflicts(p)
			}
		}
	},
}

// constraint is one constraint of an object that depends on several of its fields.
type constraint struct {
	version *crd.Version
	builder *witness.Builder
	node    *crd.Node
	rule    *crd.Rule // nil for the node's junctors and maxProperties
	fields  []*crd.Node
	// readsValue is false for a field that matters only by being there or not.
	readsValue func(*crd.Node) bool
}

func constraintsOf(p *check.Pass, v *crd.Version, n *crd.Node) []constraint {
	b := witness.For(p, v)
	fields := witness.JunctorFields(n)
	if n.Limits.MaxProperties != nil {
		fields = n.Children
	}
	all := []constraint{{v, b, n, nil, fields, witness.JunctorsReadValue}}
	if !slices.ContainsFunc(n.Walk()[1:], (*crd.Node).HasDefault) {
		return all
	}
	for _, r := range n.Rules {
		if r.Test().Err == nil && !r.Test().UsesOldSelf {
			a := b.Analyze(r, r.Test())
			below := slices.DeleteFunc(slices.Clone(a.Mentions), func(m *crd.Node) bool { return m == n })
			all = append(all, constraint{v, b, n, r, below, func(m *crd.Node) bool { return slices.Contains(a.Values, m) }})
		}
	}
	return all
}

func (c constraint) is(v *crd.Violation) bool {
	return v.Node == c.node && v.Rule == c.rule && v.Err == nil &&
		(c.rule != nil || slices.Contains([]string{"allOf", "anyOf", "oneOf", "not", "maxProperties"}, v.Keyword))
}

// brokenBy judges a value as it is, without applying defaults.
func (c constraint) brokenBy(value any) (broken *crd.Violation, fails bool) {
	violations := c.node.Violations(value)
	if c.rule != nil {
		violations, _ = c.builder.Run(c.rule, c.node, value, nil)
	}
	if i := slices.IndexFunc(violations, func(v crd.Violation) bool { return c.is(&v) }); i >= 0 {
		return &violations[i], true
	}
	return nil, c.rule != nil && len(violations) > 0
}

const fieldsPerTrial = 16

func (c constraint) findConflicts(p *check.Pass) {
	var defaulted, others []*crd.Node
	var relyOnAll witness.Plan
	for _, n := range c.fields {
		if n.HasDefault() && n.Step == crd.Property {
			defaulted, relyOnAll = append(defaulted, n), append(relyOnAll, relyOn(n)...)
		} else {
			others = append(others, n)
		}
	}
	if len(defaulted) == 0 || !c.builder.Spend(len(defaulted)*len(c.fields)/fieldsPerTrial/fieldsPerTrial) || c.findContradiction(p, defaulted, others, relyOnAll) {
		return
	}
	for _, n := range defaulted {
		// Another value of the field may do, and only those of an enum or a boolean can all be tried.
		if c.readsValue(n) && len(n.Limits.Enum) == 0 && n.Type != "boolean" {
			continue
		}
		for _, rival := range others {
			if !c.builder.Spend(1 + len(c.fields)/fieldsPerTrial) {
				return
			}
			if rival.Optional() && !n.Within(rival) && !rival.Within(n) && c.findRivalry(p, n, rival) {
				break
			}
		}
	}
}

// findContradiction reports defaults that break the constraint among themselves.
func (c constraint) findContradiction(p *check.Pass, defaulted, others []*crd.Node, relyOnAll witness.Plan) bool {
	leadsToDefault := func(m *crd.Node) bool {
		return slices.ContainsFunc(defaulted, func(n *crd.Node) bool { return n.Within(m) })
	}
	onlyDefaults := !slices.ContainsFunc(others, func(m *crd.Node) bool { return !leadsToDefault(m) })
	crowded := c.rule == nil && c.node.Limits.MaxProperties != nil && int64(len(defaulted)) > *c.node.Limits.MaxProperties
	if !onlyDefaults && !crowded {
		return false
	}
	broken, _ := c.brokenBy(c.node.Filled(c.builder.Apply(c.node, c.builder.Minimal(c.node), relyOnAll)))
	if broken == nil {
		return false
	}
	if c.node.HasDefault() {
		if _, invalid := c.brokenBy(c.node.Filled(c.node.Default.Object)); invalid {
			return true // The parent's own default is invalid, and reported as that.
		}
	}
	var names []string
	for _, n := range defaulted {
		names = append(names, n.Name)
	}
	f := p.ReportField(c.version, defaulted[0], "default", "with the default of %s, %s %s", crd.List(names), c.node.Label(), broken.Reason())
	certain := crowded || len(others) == 0 && !c.readsValue(c.node) && !slices.ContainsFunc(defaulted, func(n *crd.Node) bool {
		return c.readsValue(n) || n.Nullable || n.Parent != c.node
	})
	if c.prove(f, relyOnAll) && certain {
		f.Severity = check.Error
	}
	return true
}

// findRivalry reports a default if it alone keeps another field from ever being set.
func (c constraint) findRivalry(p *check.Pass, n, rival *crd.Node) bool {
	plan := append(witness.Plan{{Node: rival}}, relyOn(n)...)
	filled := c.node.Filled(c.builder.Apply(c.node, c.builder.Minimal(c.node), plan))
	broken, _ := c.brokenBy(filled)
	if broken == nil {
		return false
	}
	if _, regardless := c.brokenBy(c.builder.Apply(c.node, filled, relyOn(n))); regardless {
		return false
	}
	if _, usable := c.builder.Mend(c.node, witness.Plan{{Node: rival}, {Node: n.Parent}}); usable {
		return false
	}
	f := p.ReportField(c.version, n, "default", "%s cannot be set: beside the default of %s, %s %s", rival.Name, n.Name, c.node.Label(), broken.Reason())
	c.prove(f, plan)
	return true
}

func (c constraint) prove(f *check.Finding, plan witness.Plan) bool {
	f.Note = "the API server applies defaults before it validates, so a field with a default is always there"
	f.Help = fmt.Sprintf("drop the default and apply it in the controller, or let the constraint on %s allow for it", c.node.Label())
	if !c.builder.ShowRefusal(f, plan, c.is) {
		f.Severity = check.Note
		return false
	}
	return true
}
