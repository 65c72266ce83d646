package counterexample

import (
	"context"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/pkg/check"
)

// A write takes as long as its object has values and rules to run. Where every object has hundreds, one for each of
// as many changes would take quadratic time. There, changes share a witness: one more for every so many of those.
const (
	workPerSharingChange = 50
	fewestToShare        = 4
)

// Share looks for witnesses that show several of the changes at once, if objects are so large that this pays.
// Find then returns those, and searches alone for any other.
func (f *Finder) Share(ctx context.Context, changes []*schemadiff.Change) {
	for rest := changes; len(rest) >= fewestToShare && ctx.Err() == nil; {
		first := f.newSearch(rest[0])
		count := min(first.sharers(), len(rest))
		if count >= fewestToShare {
			f.findTogether(ctx, first, rest[:count])
		}
		rest = rest[max(count, fewestToShare):]
	}
}

// sharers returns how many changes should share a witness with this one.
func (s *search) sharers() int {
	if !s.mayShare() {
		return 0
	}
	root := s.from.Root()
	field, _ := root.Follow(s.change.Path)
	object := root.WithDefaults(s.old.Apply(root, s.old.Minimal(root), sample.Plan{{Node: field}}))
	work := jsonvalue.Count(object)
	for _, n := range append(field.Path(), root) {
		work += len(n.Rules)
	}
	return work / workPerSharingChange
}

// mayShare is true of a change that a plain create can show.
func (s *search) mayShare() bool {
	return s != nil && s.from.Name == s.to.Name && (s.change.Rule == nil || celrule.Test(s.change.Rule).Err == nil && !s.isAboutTransition())
}

// setsRefusedValue reports whether a plan gives a field a value that the field's new schema refuses.
func (s *search) setsRefusedValue(plan sample.Plan) bool {
	return slices.ContainsFunc(plan, func(edit sample.Edit) bool {
		next := s.to.Root().Counterpart(edit.Node)
		return edit.Op == sample.Set && next != nil && !next.Allows(edit.Value)
	})
}

// findTogether makes the likeliest edit for each change in one object.
func (f *Finder) findTogether(ctx context.Context, first *search, changes []*schemadiff.Change) {
	var searches []*search
	var plan sample.Plan
	for _, change := range changes {
		s := f.newSearch(change)
		if !s.mayShare() || s.from != first.from {
			continue
		}
		if plans := s.plans(); len(plans) > 0 {
			likeliest := plans[max(slices.IndexFunc(plans, s.setsRefusedValue), 0)]
			searches, plan = append(searches, s), append(plan, likeliest.ForState(false)...)
		}
	}
	object, _, found := first.old.Find(plan, nil)
	if !found {
		return
	}
	was, is := write(ctx, first.from, nil, object), write(ctx, first.to, nil, object)
	if was.Refused() {
		return
	}
	var differences []jsonvalue.Change
	if !is.Refused() {
		differences = jsonvalue.Changes(was.Object, is.Object)
	}
	for _, s := range searches {
		claim := check.Claim{Outcome: check.Refused}
		if slices.ContainsFunc(is.Violations, s.isBehind) {
			f.shared[s.change] = &Witness{Object: object, Claim: claim}
		} else if i := slices.IndexFunc(differences, s.isAltered); i >= 0 {
			f.shared[s.change] = &Witness{Object: object, Claim: withDifference(claim, differences[i])}
		}
	}
}
