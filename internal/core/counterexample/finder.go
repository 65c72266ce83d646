// Package counterexample finds an object that one CRD accepts, and that a change makes the next refuse, prune or alter.
package counterexample

import (
	"cmp"
	"context"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/pkg/check"
)

// Witness is an object that the old CRD accepts.
type Witness struct {
	// Object is created, or is an update of Claim.Before.
	Object map[string]any
	// Claim says what the new CRD makes of it, through Claim.ReadAs if that is set.
	Claim check.Claim
}

const mostPlansPerChange = 96

// Finder searches for the witnesses of one update. It is not safe for concurrent use.
type Finder struct {
	old, next *schema.CRD
	builders  map[*schema.Version]*sample.Builder
	work      sample.Work
	shared    map[*schemadiff.Change]*Witness
}

// New returns a finder for the changes from old to next.
func New(old, next *schema.CRD) *Finder {
	return &Finder{old: old, next: next, builders: map[*schema.Version]*sample.Builder{}, shared: map[*schemadiff.Change]*Witness{}}
}

func (f *Finder) builder(v *schema.Version) *sample.Builder {
	if f.builders[v] == nil {
		f.builders[v] = sample.NewSharing(v, &f.work)
	}
	return f.builders[v]
}

// Smallest returns the smallest object of a version of the old CRD, or nil.
func (f *Finder) Smallest(v *schema.Version) map[string]any {
	object, _, _ := f.builder(v).Find(nil, nil)
	return object
}

// Find returns a witness of one change, or nil.
func (f *Finder) Find(ctx context.Context, change *schemadiff.Change) *Witness {
	s := f.newSearch(change)
	if s == nil || f.shared[change] != nil {
		return f.shared[change]
	}
	plans := s.plans()
	for _, plan := range plans[:min(len(plans), mostPlansPerChange)] {
		if ctx.Err() != nil || s.old.Exhausted() {
			break
		}
		if witness := s.try(ctx, plan); witness != nil {
			return witness
		}
	}
	return nil
}

// newSearch returns nil if the change's versions can hold no object.
func (f *Finder) newSearch(change *schemadiff.Change) *search {
	from, to := f.old.Version(cmp.Or(change.From, change.Version)), f.next.Version(change.Version)
	if from == nil || to == nil || !from.Structural() || !to.Structural() {
		return nil
	}
	f.work.Renew()
	return &search{change: change, from: from, to: to, old: f.builder(from), next: f.builder(to)}
}

// search is the search for one change's witness.
type search struct {
	change   *schemadiff.Change
	from, to *schema.Version
	// old builds the objects. next only reads the new rules.
	old, next *sample.Builder
}

// try makes a plan's object valid under the old CRD, and sees what the new one does with it.
func (s *search) try(ctx context.Context, plan sample.Plan) *Witness {
	object, _, found := s.old.Find(plan.ForState(false), nil)
	if found {
		for _, each := range s.withLongerLists(object) {
			if witness := s.show(ctx, nil, each); witness != nil {
				return witness
			}
		}
	}
	if !s.isAboutTransition() {
		return nil
	}
	// The state before an update has to be valid under both CRDs, so the plan alone may not give one.
	for _, start := range []sample.Plan{plan.ForState(true), s.old.WithFieldsOf(s.planner(), plan.ForState(true))} {
		before, _, found := s.old.Find(start, nil)
		if !found {
			continue
		}
		afters := []map[string]any{s.old.Edit(before, plan.ForState(false)), object}
		for _, after := range slices.DeleteFunc(afters, func(each map[string]any) bool { return each == nil }) {
			if witness := s.show(ctx, before, after); witness != nil {
				return witness
			}
		}
	}
	return nil
}

func (s *search) withLongerLists(object map[string]any) []map[string]any {
	if s.change.Rule == nil || celrule.Test(s.change.Rule).Err != nil {
		return []map[string]any{object}
	}
	return s.old.WithLongerLists(s.planner(), object)
}
