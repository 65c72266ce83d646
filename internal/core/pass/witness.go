package pass

import (
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// Builder builds objects of one version, and attaches them to findings as witnesses.
type Builder struct {
	*sample.Builder

	// Proofs does the work that decides on a finding with no search for an object. It goes on after the search has stopped.
	Proofs *sample.Builder
	pass   *Pass
}

// Builder returns the builder that the checks of the pass share for a version.
func (p *Pass) Builder(v *schema.Version) *Builder {
	return Memo(p, v, func() *Builder {
		return &Builder{Builder: sample.NewSharing(v, &p.search), Proofs: sample.NewSharing(v, &p.proofs), pass: p}
	})
}

// CutShort records that a check stopped at a limit of its own.
func (p *Pass) CutShort() { p.cutShort = true }

// Exhausted reports whether the pass ran into a limit of work, so that it may have missed faults.
func (p *Pass) Exhausted() bool { return p.cutShort || p.search.Exhausted() }

// Shortest is that of Proofs.
func (b *Builder) Shortest(l pattern.Language) (string, pattern.Result) { return b.Proofs.Shortest(l) }

// Presences is that of Proofs.
func (b *Builder) Presences(n *schema.Node, named []*schema.Node, always func(*schema.Node) bool) (iter.Seq[map[string]any], bool) {
	return b.Proofs.Presences(n, named, always)
}

// JunctorsImpossible is that of Proofs.
func (b *Builder) JunctorsImpossible(n *schema.Node, always func(*schema.Node) bool) bool {
	return b.Proofs.JunctorsImpossible(n, always)
}

// Wants reports whether a finding that stands without proof should still be given a witness.
func (b *Builder) Wants(f *check.Finding) bool {
	return !b.pass.SkipIllustrations && f.Severity >= b.pass.Illustrate
}

// Attach gives a finding its own copy of a witness, and of the writes before it.
func Attach(f *check.Finding, object map[string]any, claim check.Claim) {
	f.Witness, f.WitnessSteps, f.Claim = runtime.DeepCopyJSON(object), nil, &claim
	if len(claim.Before) == 0 {
		return
	}
	for _, state := range append(slices.Clip(claim.Before), object) {
		f.WitnessSteps = append(f.WitnessSteps, runtime.DeepCopyJSON(state))
	}
}

// ShowRefusal gives a finding a witness that the API server refuses for the expected reason, if one is found.
func (b *Builder) ShowRefusal(f *check.Finding, plan sample.Plan, expect sample.Expectation) bool {
	object, shown, ok := b.Find(plan, expect)
	if ok {
		Attach(f, object, RefusalFor(&shown[0]))
	}
	return ok
}

// ShowLoss gives a finding a valid witness that reads back without what the keys lead to from n.
func (b *Builder) ShowLoss(f *check.Finding, plan sample.Plan, n *schema.Node, keys ...string) bool {
	return b.ShowLossThrough(f, plan, b.Version(), n, keys...)
}

// ShowLossThrough is ShowLoss for an object that is read back through another version.
func (b *Builder) ShowLossThrough(f *check.Finding, plan sample.Plan, readAs *schema.Version, n *schema.Node, keys ...string) bool {
	object, _, ok := b.Find(plan, nil)
	if !ok {
		return false
	}
	at := sample.Locate(object, n).Key(keys...)
	if _, kept := at.Get(b.ReadBack(object, readAs)); kept {
		return false
	}
	Attach(f, object, check.Claim{Outcome: check.Missing, At: at, ReadAs: readAs.Name})
	return true
}

// ShowValue gives a finding a valid witness, and claims what it reads back with at n through a version.
func (b *Builder) ShowValue(f *check.Finding, plan sample.Plan, n *schema.Node, readAs *schema.Version) bool {
	object, _, ok := b.Find(plan, nil)
	if !ok {
		return false
	}
	claim := check.Claim{Outcome: check.Missing, At: sample.Locate(object, n), ReadAs: readAs.Name}
	if value, kept := claim.At.Get(b.ReadBack(object, readAs)); kept {
		claim.Outcome, claim.Value = check.Stored, value
	}
	Attach(f, object, claim)
	return true
}

// serverWords holds a part of the API server's message for each keyword.
var serverWords = map[string]string{
	"type": "must be of type", "format": "must be of type", "required": "Required value", "enum": "Unsupported value",
	"pattern": "should match", "minimum": "should be greater than", "maximum": "should be less than", "multipleOf": "multiple",
	"minLength": "should be at least", "minItems": "should have at least", "minProperties": "should have at least",
	"maxLength": "Too long", "maxItems": "Too many", "maxProperties": "Too many",
	"allOf": "(allOf)", "anyOf": "(anyOf)", "oneOf": "(oneOf)", "not": "(not)",
	"additionalProperties": "forbidden property", schema.ListTypeKeyword: "Duplicate value",
}

// RefusalFor claims that the API server refuses a witness with the message of a violation.
func RefusalFor(v *schema.Violation) check.Claim {
	claim := check.Claim{Outcome: check.Refused, Error: serverWords[v.Keyword]}
	switch {
	case v.Keyword == schema.EmbeddedKeyword:
		claim.Error = v.Key
	case v.Err != nil:
		claim.Error = v.Err.Error()
	case v.Rule != nil && v.Rule.MessageExpression != "":
		claim.Error = "is invalid"
	case v.Rule != nil && v.Rule.Message != "":
		claim.Error = strings.TrimSpace(v.Rule.Message)
	case v.Rule != nil:
		claim.Error = "failed rule: " + strings.TrimSpace(v.Rule.Rule)
	}
	return claim
}
