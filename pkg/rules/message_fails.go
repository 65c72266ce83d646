package rules

import (
	"slices"
	"strings"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

// MessageFails finds messageExpressions that give no message.
var MessageFails = &check.Check{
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
	Remedy: "Guard the read, as in `self.?owner.orValue('')`, and keep the text on one line.",
	Run: func(p *check.Pass) {
		for v, r := range p.Rules() {
			if message := r.MessageBuilder(); message != nil && message.Err == nil {
				checkMessage(p, v, r)
			}
		}
	},
}

var unusableText = &hazardKind{help: "make it give one line of text"}

func checkMessage(p *check.Pass, v *crd.Version, r *crd.Rule) {
	b := witness.For(p, v)
	test, message := b.Analyze(r, r.Test()), b.Analyze(r, r.MessageBuilder())
	for _, h := range append(hazardsOf(b, message), hazard{kind: unusableText, node: r.Node}) {
		if b.Exhausted() {
			return
		}
		for _, start := range append(h.plans(message), nil) {
			// The message is only built once the rule has given false.
			plans := test.Plans(start, false)
			if slices.ContainsFunc(plans[:min(len(plans), mostHazardPlans)], func(plan witness.Plan) bool {
				value, old, _ := h.states(b, r, plan)
				return !b.Exhausted() && h.spoils(b, message, value, old) && reportMessage(p, v, message, h, plan)
			}) {
				return
			}
		}
	}
}

// spoils reports whether the hazard keeps the message from being built for a value.
func (h hazard) spoils(b *witness.Builder, message *witness.Analysis, value, old any) bool {
	result, err := b.Evaluate(message, value, old)
	if h.kind != unusableText {
		return h.explains(&crd.Violation{Rule: message.Rule, Err: err})
	}
	text, isText := result.(string)
	return isText && (strings.TrimSpace(text) == "" || strings.Contains(strings.TrimSpace(text), "\n"))
}

func reportMessage(p *check.Pass, v *crd.Version, message *witness.Analysis, h hazard, plan witness.Plan) bool {
	b, r := witness.For(p, v), message.Rule
	object, before, shown := b.FindWrite(append(witness.Plan{{Node: r.Node}}, plan...), h.isUpdate(r), func(broken *crd.Violation) bool {
		return broken.Rule == r && broken.Err == nil
	})
	if len(shown) == 0 {
		return false
	}
	value, _ := shown[0].At.Get(v.Root().Filled(object))
	var old any
	if len(before) > 0 {
		old, _ = shown[0].At.Get(v.Root().Filled(before[0]))
	}
	if !h.spoils(b, message, value, old) {
		return false
	}
	f := p.ReportRule(v, r, messageKey, "the messageExpression gives no usable text")
	if h.kind != unusableText {
		f.Message = "the messageExpression fails to run when " + h.node.Label() + " " + h.kind.when
	}
	f.Field, f.Help, f.Note = h.node.Field(), h.kind.help, "the API server shows the rule's source instead"
	fallback := "failed rule: " + strings.TrimSpace(r.Rule)
	if r.Message != "" {
		f.Severity, f.Note, fallback = check.Note, "the API server shows the rule's message instead", strings.TrimSpace(r.Message)
	}
	witness.Attach(f, object, check.Claim{Before: before, Harm: check.Refused, Error: fallback})
	return true
}
