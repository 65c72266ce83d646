package rules

import (
	"strings"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// messageFails finds messageExpressions that give no message.
var messageFails = &pass.Check{
	Name:     "cel-message-fails",
	Severity: check.Warning,
	Summary:  "A messageExpression fails to run, or gives an empty text or one with a line break.",
	Explanation: "The API server then shows the rule's message or, if there is none, its raw source. It is a note if " +
		"there is a message to fall back on.",
	Example: `quota:
  type: object
  required: [count]
  properties:
    count: {type: integer}
    owner: {type: string, maxLength: 63}
  x-kubernetes-validations:
  - rule: self.count <= 10
    messageExpression: "'too many for ' + self.owner"`,
	Remedy:  "Guard the read, as in `self.?owner.orValue('')`, and keep the text on one line.",
	Propose: proposeGuards,
	Run: func(p *pass.Pass) {
		for v, r := range p.Rules() {
			if message := celrule.Message(r); message != nil && message.Err == nil {
				checkMessage(p, v, r)
			}
		}
	},
}

var unusableText = &hazardKind{tag: "unusable-text", help: "make it give one line of text"}

func checkMessage(p *pass.Pass, v *schema.Version, r *schema.Rule) {
	b := p.Builder(v)
	test, message := b.Analyze(r, celrule.Test(r)), b.Analyze(r, celrule.Message(r))
	for _, h := range append(hazardsOf(b, message), hazard{kind: unusableText, node: r.Node}) {
		if b.Exhausted() {
			return
		}
		for _, start := range append(h.plans(message), nil) {
			// The message is only built once the rule has given false.
			plans := test.Plans(start, false)
			for _, plan := range plans[:min(len(plans), mostHazardPlans)] {
				value, old, _ := h.states(b, r, plan)
				if b.Exhausted() || !h.breaksMessage(b, message, value, old) {
					continue
				}
				reported := reportMessage(p, v, message, h, plan)
				if reported {
					return
				}
			}
		}
	}
}

// breaksMessage reports whether the hazard keeps the message from being built for a value.
func (h hazard) breaksMessage(b *pass.Builder, message *sample.Planner, value, old any) bool {
	result, err := b.Evaluate(message, value, old)
	if h.kind != unusableText {
		return h.explains(&schema.Violation{Rule: message.Rule, Err: err})
	}
	line, isText := result.(string)
	line = strings.TrimSpace(line)
	return isText && (line == "" || strings.Contains(line, "\n"))
}

func reportMessage(p *pass.Pass, v *schema.Version, message *sample.Planner, h hazard, plan sample.Plan) bool {
	b, r := p.Builder(v), message.Rule
	object, before, shown := b.FindWrite(append(sample.Plan{{Node: r.Node}}, plan...), h.isUpdate(r), func(broken *schema.Violation) bool {
		return broken.Rule == r && broken.Err == nil
	})
	if len(shown) == 0 {
		return false
	}
	value, _ := shown[0].At.Get(v.Root().WithDefaults(object))
	var old any
	if len(before) > 0 {
		old, _ = shown[0].At.Get(v.Root().WithDefaults(before[0]))
	}
	if !h.breaksMessage(b, message, value, old) {
		return false
	}
	f := p.ReportRule(v, r, messageKey, "the messageExpression gives no usable text")
	if h.kind != unusableText {
		f.Message = "the messageExpression fails to run when " + h.node.Label() + " " + h.kind.when
	}
	f.SetField(h.node.Steps())
	f.SetCause(h.kind.tag, text.OneLine(r.MessageExpression))
	f.Help, f.Note = h.kind.help, "the API server shows the rule's source instead"
	fallback := "failed rule: " + strings.TrimSpace(r.Rule)
	if r.Message != "" {
		f.Severity, f.Note, fallback = check.Note, "the API server shows the rule's message instead", strings.TrimSpace(r.Message)
	}
	pass.Attach(f, object, check.Claim{Before: before, Outcome: check.Refused, Error: fallback})
	return true
}
