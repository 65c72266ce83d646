// Package witness builds the smallest valid custom resources that reach a given field, and varies them
// to show a fault.
//
// The search starts from the required fields and mends one broken constraint at a time, guided by the
// syntax of the rule that broke. It is deterministic, and bounded by work done and not by the clock.
package witness

import (
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// The limits of the work for one CRD, each more than ten times what the largest public CRDs need.
const (
	// MostTrials counts the objects that are tried.
	MostTrials = 50_000
	// MostCost counts the CEL cost of trying them.
	MostCost = 4 * crd.RequestCostLimit
)

// Builder builds objects of one version. It is not safe for concurrent use.
// Values share their parts, so none that it returns may be changed.
type Builder struct {
	version    *crd.Version
	work       *work
	illustrate check.Severity

	minimal  map[*crd.Node]any
	analyses map[analysisKey]*Analysis
}

type work struct {
	trials int
	cost   uint64
}

// New returns a builder with limits of its own.
func New(v *crd.Version) *Builder {
	return &Builder{version: v, work: &work{}, minimal: map[*crd.Node]any{}, analyses: map[analysisKey]*Analysis{}}
}

// For returns the builder that the checks of a pass share.
func For(p *check.Pass, v *crd.Version) *Builder {
	return check.Memo(p, v, func() *Builder {
		b := New(v)
		b.work, b.illustrate = workOf(p), p.Illustrate
		return b
	})
}

func workOf(p *check.Pass) *work { return check.Memo(p, p.CRD, func() *work { return &work{} }) }

// Exhausted reports whether a pass ran into the limits, so that some of its searches were cut short.
func Exhausted(p *check.Pass) bool { return workOf(p).exhausted() }

func (w *work) exhausted() bool { return w.trials >= MostTrials || w.cost >= MostCost }

// Exhausted reports whether the builder has stopped searching.
func (b *Builder) Exhausted() bool { return b.work.exhausted() }

// Judge returns the constraints that a value of n breaks once it has its defaults. old is the value
// before an update, or nil. As in the API server, rules run only on a value of the right shape.
func (b *Builder) Judge(n *crd.Node, value, old any) []crd.Violation {
	value = n.Filled(value)
	if violations := n.Violations(value); len(violations) > 0 {
		b.work.trials++
		return violations
	}
	return b.Run(&crd.Trial{}, n, value, n.Filled(old))
}

// Run runs rules on a value that has its defaults, and counts the work. It runs none once the work is used up.
func (b *Builder) Run(t *crd.Trial, n *crd.Node, value, old any) []crd.Violation {
	if b.Exhausted() {
		return nil
	}
	defer b.charge(t, t.Counted)
	return t.Run(n, value, old)
}

// Evaluate runs one expression of a rule on a value of the rule's node, once it has its defaults.
func (b *Builder) Evaluate(a *Analysis, value, old any) (any, error) {
	t := &crd.Trial{}
	defer b.charge(t, 0)
	n := a.Rule.Node
	return t.Evaluate(a.Rule, a.Expression, n.Filled(value), n.Filled(old))
}

func (b *Builder) charge(t *crd.Trial, before uint64) {
	b.work.trials++
	b.work.cost = crd.AddCost(b.work.cost, t.Counted-before)
}
