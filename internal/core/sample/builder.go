// Package sample builds the smallest valid custom resources that reach a given field, and varies them
// to show a fault.
//
// The search starts from the required fields and repairs one broken constraint at a time, guided by the
// syntax of the rule that broke. It is deterministic, and bounded by work done and not by the clock.
package sample

import (
	"context"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// The limits of the work for one CRD.
const (
	// MostAttempts counts the objects that are tried; a large one counts as several.
	MostAttempts = 50_000
	// MostCost counts the CEL cost of trying them.
	MostCost = 4 * celrule.RequestCostLimit
)

// Builder builds objects of one version. It is not safe for concurrent use.
// Values share their parts, so none that it returns may be changed.
type Builder struct {
	version *schema.Version
	work    *Work

	minimal  map[*schema.Node]any
	analyses map[analysisKey]*Planner
}

// Work counts what has been spent of the limits.
type Work struct {
	// Context, if set, ends the work before it reaches a limit.
	Context context.Context

	attempts int
	cost     uint64
	renewals int
}

func (w *Work) context() context.Context {
	if w.Context == nil {
		return context.Background()
	}
	return w.Context
}

// mostRenewals bounds a job that is many searches, such as one for each rule.
const mostRenewals = 16

// Renew starts the count again if a limit is reached, a few times at most, so that one hard search does not end the others.
func (w *Work) Renew() {
	if w.Exhausted() && w.renewals < mostRenewals {
		*w = Work{Context: w.Context, renewals: w.renewals + 1}
	}
}

// New returns a builder with limits of its own.
func New(v *schema.Version) *Builder { return NewSharing(v, &Work{}) }

// Version returns the version whose objects are built.
func (b *Builder) Version() *schema.Version { return b.version }

// NewSharing returns a builder that shares its limits with others.
func NewSharing(v *schema.Version, work *Work) *Builder {
	return &Builder{version: v, work: work, minimal: map[*schema.Node]any{}, analyses: map[analysisKey]*Planner{}}
}

// Exhausted reports whether a limit is reached, or the context has ended.
func (w *Work) Exhausted() bool {
	return w.attempts >= MostAttempts || w.cost >= MostCost || w.context().Err() != nil
}

// Exhausted reports whether the builder has stopped searching.
func (b *Builder) Exhausted() bool { return b.work.Exhausted() }

// Spend counts work that costs about as much as some attempts with a small object. It is false once the work is used up.
func (b *Builder) Spend(attempts int) bool {
	b.work.attempts += attempts
	return !b.Exhausted()
}

// spendOn counts one attempt with a value, or more if the value or its schema is large.
func (b *Builder) spendOn(n *schema.Node, value any) {
	const weightPerAttempt = 100
	b.Spend(1 + weight(n, value)/weightPerAttempt)
}

// weight grows as the time does that copying, defaulting and validating a value take.
func weight(n *schema.Node, value any) int {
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
func (b *Builder) Shortest(l pattern.Language) (string, pattern.Result) {
	if b.Exhausted() {
		return "", pattern.Undecided
	}
	const stepsPerAttempt = 400
	s, result, steps := l.Shortest()
	b.Spend(1 + steps/stepsPerAttempt)
	return s, result
}
