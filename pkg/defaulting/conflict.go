package defaulting

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// conflict finds defaults that get in the way of a constraint above them.
var conflict = &pass.Check{
	Name:     "default-conflict",
	Severity: check.Warning,
	Summary:  "A default conflicts with a rule, oneOf or maxProperties of its parent.",
	Explanation: "Defaults are applied before validation, so a field with a default is always there. A constraint that " +
		"excludes it then makes the alternative unusable. It is an error if the defaults make the parent impossible. " +
		"It is a note if no witness shows it, or if empty defaults only make the user give a value.",
	Example: `source:
  type: object
  oneOf: [{required: [branch]}, {required: [tag]}]
  properties:
    branch: {type: string, default: main}
    tag: {type: string}`,
	Remedy:  "Let the constraint allow for the default. Or drop the default and apply it in the controller, if no rule counts on it.",
	Propose: proposeDroppingDefault,
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if len(n.Rules) == 0 && !slices.ContainsFunc(n.Children, (*schema.Node).HasDefault) {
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
	version *schema.Version
	builder *pass.Builder
	node    *schema.Node
	rule    *schema.Rule // nil for the node's junctors and maxProperties
	fields  []*schema.Node
	// readsValue is false for a field that matters only by being there or not.
	readsValue func(*schema.Node) bool
}

func constraintsOf(p *pass.Pass, v *schema.Version, n *schema.Node) []constraint {
	b := p.Builder(v)
	fields := sample.JunctorFields(n)
	if _, most := n.SizeRange(); most < schema.Unlimited {
		fields = n.Children
	}
	all := []constraint{{v, b, n, nil, fields, sample.JunctorsReadValue}}
	if !slices.ContainsFunc(n.Walk()[1:], (*schema.Node).HasDefault) {
		return all
	}
	for _, r := range n.Rules {
		if celrule.Test(r).Err == nil && !celrule.Test(r).UsesOldSelf {
			a := b.Analyze(r, celrule.Test(r))
			below := slices.DeleteFunc(slices.Clone(a.Mentions), func(m *schema.Node) bool { return m == n })
			all = append(all, constraint{v, b, n, r, below, func(m *schema.Node) bool { return slices.Contains(a.Values, m) }})
		}
	}
	return all
}

func (c constraint) is(v *schema.Violation) bool {
	return v.Node == c.node && v.Rule == c.rule && v.Err == nil &&
		(c.rule != nil || slices.Contains([]string{"allOf", "anyOf", "oneOf", "not", "maxProperties"}, v.Keyword))
}

// brokenBy validates a value as it is, without applying defaults, as part of b's work. fails is also set if
// the rule fails to run.
func (c constraint) brokenBy(b *sample.Builder, value any) (broken *schema.Violation, fails bool) {
	var violations []schema.Violation
	if c.rule == nil {
		violations = c.node.Violations(value)
	} else {
		violations, _ = b.Run(c.rule, c.node, value, nil)
	}
	if i := slices.IndexFunc(violations, func(v schema.Violation) bool { return c.is(&v) }); i >= 0 {
		return &violations[i], true
	}
	return nil, c.rule != nil && len(violations) > 0
}

const fieldsPerAttempt = 16

func (c constraint) findConflicts(p *pass.Pass) {
	defaulted := slices.DeleteFunc(slices.Clone(c.fields), func(n *schema.Node) bool { return !n.HasDefault() || n.Step != schema.Property })
	if len(defaulted) == 0 {
		return
	}
	if c.rule == nil && slices.ContainsFunc(defaulted, isBrokenFromAbove) {
		return // The default is invalid, and reported as that.
	}
	withinLimit := c.builder.Proofs.Spend(len(defaulted) * len(c.fields) / fieldsPerAttempt / fieldsPerAttempt)
	if !withinLimit {
		return
	}
	explained := c.findContradiction(p, defaulted)
	if explained {
		return
	}
	for _, n := range defaulted {
		// Another value of the field may do, and only those of an enum or a boolean can all be tried.
		if c.readsValue(n) && !hasFewValues(n) {
			continue
		}
		c.findBlockedChoice(p, n)
	}
}

func isBrokenFromAbove(n *schema.Node) bool {
	return n.BrokenFromAbove(n.WithDefaults(n.Default.Object)) != ""
}

func hasFewValues(n *schema.Node) bool { return len(n.Limits.Enum) > 0 || n.Type == "boolean" }

// choicesBeside returns what a user may want of the constraint's other fields: to set one, or to give it one of its few values.
func (c constraint) choicesBeside(n *schema.Node) (choices []sample.Edit) {
	for _, other := range c.fields {
		if n.Within(other) || other.Within(n) || c.builder.Exhausted() {
			continue
		}
		if other.Optional() && !other.HasDefault() {
			choices = append(choices, sample.Edit{Node: other})
		}
		if hasFewValues(other) && c.readsValue(other) {
			for _, value := range c.builder.Alternatives(other) {
				choices = append(choices, sample.Edit{Node: other, Op: sample.Set, Value: value})
			}
		}
	}
	return choices
}

// findBlockedChoice reports the first choice that the default of n alone keeps from ever being valid.
func (c constraint) findBlockedChoice(p *pass.Pass, n *schema.Node) {
	for _, choice := range c.choicesBeside(n) {
		c.builder.Spend(1 + len(c.fields)/fieldsPerAttempt)
		if c.builder.Exhausted() {
			return
		}
		plan := append(sample.Plan{choice}, relyOn(n)...)
		broken := c.brokenOnlyByDefault(n, plan)
		if broken == nil {
			continue
		}
		_, usable := c.builder.FindValue(c.node, sample.Plan{choice, {Node: n.Parent}})
		if usable {
			continue
		}
		wish := "set"
		if choice.Op == sample.Set {
			wish = text.Show(choice.Value)
		}
		f := p.ReportField(c.version, n, "default", "%s cannot be %s: beside the default of %s, %s %s", choice.Node.Name, wish, n.Name, c.node.Label(), c.reason(broken, n))
		f.SetCause(broken.Constraint(), choice.Node.Name)
		c.attachWitness(f, plan)
		return
	}
}

// brokenOnlyByDefault returns how a plan's value breaks the constraint with the default of n, if it passes without.
func (c constraint) brokenOnlyByDefault(n *schema.Node, plan sample.Plan) *schema.Violation {
	b := c.builder.Builder
	defaulted := c.node.WithDefaults(b.Apply(c.node, b.Minimal(c.node), plan))
	broken, _ := c.brokenBy(b, defaulted)
	if broken == nil {
		return nil
	}
	_, failsWithout := c.brokenBy(b, b.Apply(c.node, defaulted, relyOn(n)))
	if failsWithout {
		return nil
	}
	return broken
}

// reason is that of the violation. Of a long rule it shows the part that reads the field.
func (c constraint) reason(broken *schema.Violation, field *schema.Node) string {
	if c.rule == nil {
		return broken.Reason()
	}
	return fmt.Sprintf("breaks the rule `%s`", c.builder.Analyze(c.rule, celrule.Test(c.rule)).ExcerptAbout(field))
}

// attachWitness completes a finding, and makes it a note if no witness shows it.
func (c constraint) attachWitness(f *check.Finding, plan sample.Plan) {
	f.Note = "the API server applies defaults before it validates, so a field with a default is always there"
	f.Help = fmt.Sprintf("let the constraint on %s allow for the default", c.node.Label())
	shown := c.builder.ShowRefusal(f, plan, c.is)
	if !shown {
		f.Severity = check.Note
	}
}
