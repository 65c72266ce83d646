// Package rulecases finds, for a CEL rule, a write that it passes and one that it alone refuses.
package rulecases

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Case is a create of Object, or an update from Before to Object. Where a subresource guards the status, each
// write is followed by one of its status.
type Case struct {
	Rule           *schema.Rule
	Refuses        bool
	Before, Object map[string]any
	// Message is a part of the refusal. OnStatus is set if that comes at the last write of the status.
	Message  string
	OnStatus bool
}

const mostPlans = 128

// Cases returns at most one passing and one refusing case for each of the rules of a version.
func Cases(ctx context.Context, v *schema.Version, rules []*schema.Rule) (cases []Case) {
	work := &sample.Work{Context: ctx}
	builder := sample.NewSharing(v, work)
	for _, r := range rules {
		if celrule.Test(r).Err != nil {
			continue
		}
		s := search{Builder: builder, rule: builder.Analyze(r, celrule.Test(r))}
		for _, find := range []func(context.Context) *Case{s.passing, s.refusing} {
			work.Renew()
			if found := find(ctx); found != nil {
				cases = append(cases, *found)
			}
		}
	}
	return cases
}

type search struct {
	*sample.Builder
	rule *sample.Planner
}

func (s search) isTransition() bool { return s.rule.Expression.UsesOldSelf }

func (s search) passing(ctx context.Context) *Case {
	reach := sample.Plan{{Node: s.rule.Rule.Node}}
	for _, plan := range append([]sample.Plan{reach}, s.rule.Plans(reach, true)...) {
		object, _, found := s.Find(plan.ForState(false), nil)
		if !found {
			continue
		}
		var before map[string]any
		if s.isTransition() {
			before = object
		}
		if c, result := s.play(ctx, before, object); !result.Refused() {
			return c
		}
	}
	return nil
}

// refusing prefers a write that makes the rule false to one on which it fails to run.
func (s search) refusing(ctx context.Context) *Case {
	plans := s.PlansToBreak(s.rule)
	plans = plans[:min(len(plans), mostPlans)]
	isFalse := func(v *schema.Violation) bool { return v.Rule == s.rule.Rule && v.Err == nil }
	isOwn := func(v *schema.Violation) bool { return v.Rule == s.rule.Rule }
	for _, expect := range []sample.Expectation{isFalse, isOwn} {
		for _, plan := range plans {
			if s.Exhausted() {
				return nil
			}
			if c := s.try(ctx, plan, expect); c != nil {
				return c
			}
		}
	}
	return nil
}

func (s search) try(ctx context.Context, plan sample.Plan, expect sample.Expectation) *Case {
	if !s.isTransition() || s.rule.Rule.RunsWithoutOld() {
		if object, _, found := s.Find(plan.ForState(false), expect); found {
			return s.refusal(ctx, nil, object, expect)
		}
	}
	valid, _, found := s.Find(plan.ForState(false), nil)
	if !s.isTransition() {
		return s.firstRefusal(ctx, nil, s.WithLongerLists(s.rule, valid)[1:], expect)
	}
	for _, start := range []sample.Plan{plan.ForState(true), s.WithFieldsOf(s.rule, plan.ForState(true))} {
		before, _, startFound := s.Find(start, nil)
		if !startFound {
			continue
		}
		afters := []map[string]any{s.Edit(before, plan.ForState(false))}
		if repaired, ok := s.Repair(before, plan.ForState(false)); ok {
			afters = append(afters, repaired)
		}
		if found {
			afters = append(afters, valid)
		}
		if c := s.firstRefusal(ctx, before, afters, expect); c != nil {
			return c
		}
	}
	return nil
}

func (s search) firstRefusal(ctx context.Context, before map[string]any, objects []map[string]any, expect sample.Expectation) *Case {
	for _, object := range objects {
		if c := s.refusal(ctx, before, object, expect); c != nil {
			return c
		}
	}
	return nil
}

// refusal returns the case if the write is refused only as expected.
func (s search) refusal(ctx context.Context, before, object map[string]any, expect sample.Expectation) *Case {
	isOther := func(v schema.Violation) bool { return !expect(&v) }
	// The builder's verdict is quick, and the API server's code then gives the message.
	if violations := s.ValidateWrite(object, before); len(violations) == 0 || slices.ContainsFunc(violations, isOther) {
		return nil
	}
	c, result := s.play(ctx, before, object)
	if c == nil || len(result.Errors) == 0 || slices.ContainsFunc(result.Violations, isOther) {
		return nil
	}
	c.Refuses, c.Message = true, strings.TrimSpace(result.Errors[0].Detail)
	if c.Message == "" {
		c.Message = result.Errors[0].Field + ": " + result.Errors[0].Type.String() // The server drops the message of a duplicate.
	}
	return c
}

// play returns a case with the result of its last write, or of the first of Object's that is refused.
// The case is nil if Before is refused.
func (s search) play(ctx context.Context, before, object map[string]any) (*Case, apiserver.Result) {
	var stored map[string]any
	if before != nil {
		created, _ := s.write(ctx, nil, before)
		if created.Refused() {
			return nil, created
		}
		stored, before = created.Stored, runtime.DeepCopyJSON(before)
	}
	result, onStatus := s.write(ctx, stored, object)
	return &Case{Rule: s.rule.Rule, Before: before, Object: runtime.DeepCopyJSON(object), OnStatus: onStatus}, result
}

func (s search) write(ctx context.Context, stored, object map[string]any) (result apiserver.Result, onStatus bool) {
	return apiserver.Server{CRD: s.Version().CRD}.WriteWithStatus(ctx, object, stored)
}
