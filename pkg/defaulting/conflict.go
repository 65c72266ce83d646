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
		"excludes it then makes the alternative unusable. It is an error if the defaults make the parent impossible. " +
		"It is a note if no witness shows it, or if empty defaults only make the user choose.",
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
	if _, most := n.SizeRange(); most < crd.Unlimited {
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
	defaulted := slices.DeleteFunc(slices.Clone(c.fields), func(n *crd.Node) bool { return !n.HasDefault() || n.Step != crd.Property })
	if len(defaulted) == 0 || !c.builder.Spend(len(defaulted)*len(c.fields)/fieldsPerTrial/fieldsPerTrial) || c.findContradiction(p, defaulted) {
		return
	}
	for _, n := range defaulted {
		// Another value of the field may do, and only those of an enum or a boolean can all be tried.
		if c.readsValue(n) && !hasFewValues(n) {
			continue
		}
		for _, choice := range c.choicesBeside(n) {
			if !c.builder.Spend(1+len(c.fields)/fieldsPerTrial) || c.findRivalry(p, n, choice) {
				break
			}
		}
	}
}

func hasFewValues(n *crd.Node) bool { return len(n.Limits.Enum) > 0 || n.Type == "boolean" }

// choicesBeside returns what a user may want of the constraint's other fields: to set one, or to give it one of its few values.
func (c constraint) choicesBeside(n *crd.Node) (choices []witness.Edit) {
	for _, rival := range c.fields {
		if n.Within(rival) || rival.Within(n) || c.builder.Exhausted() {
			continue
		}
		if rival.Optional() && !rival.HasDefault() {
			choices = append(choices, witness.Edit{Node: rival})
		}
		if hasFewValues(rival) && c.readsValue(rival) {
			for _, value := range c.builder.Alternatives(rival) {
				choices = append(choices, witness.Edit{Node: rival, Op: witness.Set, Value: value})
			}
		}
	}
	return choices
}

// findRivalry reports a default if it alone keeps a choice from ever being valid.
func (c constraint) findRivalry(p *check.Pass, n *crd.Node, choice witness.Edit) bool {
	plan := append(witness.Plan{choice}, relyOn(n)...)
	filled := c.node.Filled(c.builder.Apply(c.node, c.builder.Minimal(c.node), plan))
	broken, _ := c.brokenBy(filled)
	if broken == nil {
		return false
	}
	if _, regardless := c.brokenBy(c.builder.Apply(c.node, filled, relyOn(n))); regardless {
		return false
	}
	if _, usable := c.builder.Mend(c.node, witness.Plan{choice, {Node: n.Parent}}); usable {
		return false
	}
	wish := "set"
	if choice.Op == witness.Set {
		wish = crd.Show(choice.Value)
	}
	f := p.ReportField(c.version, n, "default", "%s cannot be %s: beside the default of %s, %s %s", choice.Node.Name, wish, n.Name, c.node.Label(), broken.Reason())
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
