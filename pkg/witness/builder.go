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

// The limits of the work for one CRD.
const (
	// MostTrials counts the objects that are tried; a large one counts as several.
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

// Spend counts work that costs about as much as some trials of a small object. It is false once the work is used up.
func (b *Builder) Spend(trials int) bool {
	b.work.trials += trials
	return !b.Exhausted()
}

// spendOn counts one trial of a value, or more if the value or its schema is large.
func (b *Builder) spendOn(n *crd.Node, value any) bool {
	const weightPerTrial = 100
	return b.Spend(1 + weight(n, value)/weightPerTrial)
}

// weight grows as the time does that copying, defaulting and validating a value take.
func weight(n *crd.Node, value any) int {
	total := 1
	if n == nil {
		return total
	}
	switch v := value.(type) {
	case string:
		const bytesPerUnit = 32
		total += len(v) / bytesPerUnit
	case []any:
		for _, item := range v {
			total += weight(n.Item, item)
		}
	case map[string]any:
		total += len(n.Children)
		for key, element := range v {
			total += weight(n.Key(key), element)
		}
	}
	return total + len(n.Limits.Enum)/8 + len(n.Rules)
}

// Shortest is Language.Shortest within the builder's limits.
func (b *Builder) Shortest(l Language) (string, Result) {
	if b.Exhausted() {
		return "", Undecided
	}
	const stepsPerTrial = 400
	var m machine
	s, result := m.search(l)
	b.Spend(1 + m.steps/stepsPerTrial)
	return s, result
}
