package celsyntax

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// The prover decides questions about rules without any object. It evaluates the rules in every scenario:
// one set of answers to all that they ask of an object, such as "is spec.zone there?" or "is spec.size
// below 3?". Every valid object fits some scenario, so what is true in all scenarios is true of all valid
// objects. A scenario need not fit any object, so a proof that fails shows nothing.

// The limits of the work, in parts of expressions that are evaluated. Past them nothing is proved.
const (
	mostStepsPerProof  = 200_000
	mostStepsPerProver = 4_000_000
)

// Prover proves things about rules, within one limit for all its proofs. The zero value is ready for use.
// It is not safe for concurrent use.
type Prover struct {
	steps    int
	analyses map[*schema.Rule]*Analysis
}

// Write is a kind of request in which a rule runs.
type Write int8

const (
	// Create makes the stored object again, so there is no oldSelf.
	Create Write = iota
	// Rewrite writes the stored object back, as a change of a label does.
	Rewrite
	// AnyUpdate turns the stored object into any other that the old schema allows it to become.
	AnyUpdate
)

// Analysis returns the analysis of a rule's test, or nil if the rule does not compile.
func (p *Prover) Analysis(r *schema.Rule) *Analysis {
	if p.analyses == nil {
		p.analyses = map[*schema.Rule]*Analysis{}
	}
	if test := celrule.Test(r); p.analyses[r] == nil && test.Err == nil {
		p.analyses[r] = Analyze(r, test)
	}
	return p.analyses[r]
}

// NeverHold reports whether provably no object of the version that has the field n can be created, because
// of the given rules. They may be on n, above it or below it.
func (p *Prover) NeverHold(v *schema.Version, n *schema.Node, rules ...*schema.Rule) bool {
	unchanged := NewUpgrade(v, v)
	return p.inEveryScenario(func(s *scenario) bool {
		stored := evaluator{scenario: s, upgrade: unchanged, write: Create}
		if _, there := stored.locate(n, true); !there {
			return true
		}
		return p.breaksOne(stored, rules)
	})
}

// StillHolds reports whether a rule of the new schema provably passes every write of that kind which the
// old schema and its rules passed. It does not look at a field that a default supplies whole.
func (p *Prover) StillHolds(u *Upgrade, r *schema.Rule, write Write) bool {
	claim := p.Analysis(r)
	if claim == nil {
		return false
	}
	if !runsIn(claim, write) {
		return true
	}
	if p.steps >= mostStepsPerProver {
		return false
	}
	premises := p.premises(u, claim)
	p.steps += len(u.old.Rules())
	coveredIfEqual := write == AnyUpdate && equalMeansIdentical(r.Node) && p.StillHolds(u, r, Rewrite)
	return p.inEveryScenario(func(s *scenario) bool {
		upgraded := evaluator{scenario: s, upgrade: u, write: write, upgraded: true}
		self, there := upgraded.locate(r.Node, true)
		if !there || upgraded.passes(claim, self) {
			return true
		}
		stored := evaluator{scenario: s, upgrade: u, write: write, rule: claim}
		return p.breaksOne(stored, premises) || coveredIfEqual && stored.isUnchanged(r.Node)
	})
}

// equalMeansIdentical is false if == ignores a difference that a rule can see: the order of a set or a map list.
func equalMeansIdentical(n *schema.Node) bool {
	return !slices.ContainsFunc(n.Walk(), func(part *schema.Node) bool { return part.ListType() != "atomic" })
}

// isUnchanged reports whether self == oldSelf holds at a field of the new schema, as the old one has it.
func (e evaluator) isUnchanged(n *schema.Node) bool {
	old := e.upgrade.old.Root().Counterpart(n)
	if old == nil || !equalMeansIdentical(old) {
		return false
	}
	self, there := e.locate(old, false)
	return there && e.equal(self, e.oldSelf(self)).is(true)
}

// breaksOne reports whether the stored object of a scenario breaks one of the rules.
func (p *Prover) breaksOne(stored evaluator, rules []*schema.Rule) bool {
	return slices.ContainsFunc(rules, func(r *schema.Rule) bool {
		rule := p.Analysis(r)
		if rule == nil || !runsIn(rule, stored.write) || isBelowUntyped(r.Node) {
			return false
		}
		self, there := stored.locate(r.Node, false)
		return there && !stored.passes(rule, self)
	})
}

func runsIn(rule *Analysis, write Write) bool {
	return write != Create || !rule.Expression.UsesOldSelf || rule.Rule.RunsWithoutOld()
}

// isBelowUntyped reports whether a field lies where the API server runs no rule.
func isBelowUntyped(n *schema.Node) bool {
	return n.Nearest(func(above *schema.Node) bool { return above.Type == "" && !above.XIntOrString }) != nil
}

// inEveryScenario reports whether a test is true in all scenarios that do not contradict themselves.
func (p *Prover) inEveryScenario(test func(*scenario) bool) bool {
	limit := min(p.steps+mostStepsPerProof, mostStepsPerProver)
	var path decisionPath
	for p.steps < limit {
		s := newScenario(&path, limit-p.steps)
		passed := test(s)
		p.steps += s.steps + 1
		if s.outOfSteps() || !passed && !s.contradictory {
			return false
		}
		if !path.advance() {
			return true
		}
	}
	return false
}
