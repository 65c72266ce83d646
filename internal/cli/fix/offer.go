// Package fix tries the edits that checks propose, offers those that pass as fixes, and makes them in files.
package fix

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Reviewed is a CRD with its findings.
type Reviewed struct {
	Manifest map[string]any
	// CRD is nil if the manifest cannot be decoded.
	CRD      *crd.CRD
	Findings []check.Finding

	// index is nil until a trial needs it.
	index *known
	// borrowsFindings is set for a part of a CRD while it has the index of the whole, which spares most trials its review.
	borrowsFindings bool
}

func (r *Reviewed) known() *known {
	if r.index == nil {
		r.index = newKnown(r.Findings)
	}
	return r.index
}

// Fixer finds the fixes of one CRD. It is not safe for concurrent use.
type Fixer struct {
	// CanWrite says whether edits can be made in the CRD's source. It is nil if all can.
	CanWrite func([]patch.Edit) bool

	ctx context.Context
	// authoring has the user's policy. releasing has the default one, so that no policy makes a break safe.
	authoring, releasing *engine.Engine
	// passes let the proposals for one CRD share their work.
	passes map[*crd.CRD]*pass.Pass
	// parts and outcomes spare a second trial of the same edits, which often fix several findings.
	parts    map[partKey]*Reviewed
	outcomes map[outcomeKey]*outcome
	// wholeTrials counts towards mostWholeTrials.
	wholeTrials int
}

// New returns a fixer that holds fixes to the policy and release of an engine.
func New(ctx context.Context, e *engine.Engine) *Fixer {
	options := e.Options
	options.MinSeverity = check.Error // No witness of a trial is shown.
	return &Fixer{
		ctx: ctx, authoring: engine.New(options), releasing: engine.New(engine.Options{Release: options.Release, MinSeverity: check.Error}),
		passes: map[*crd.CRD]*pass.Pass{}, parts: map[partKey]*Reviewed{}, outcomes: map[outcomeKey]*outcome{},
	}
}

// mostWholeTrials bounds the findings of one CRD whose fixes are tried on all of it, because no part shows them.
const mostWholeTrials = 32

// Offer gives each wanted finding the first fix that passes its trial, and puts that fix in its help. If all
// that its check proposes fails, the help advises against it.
func (x *Fixer) Offer(whole *Reviewed, wanted func(*check.Finding) bool) {
	x.wholeTrials = 0
	byCheck := map[string][]*check.Finding{}
	for i := range whole.Findings {
		if f := &whole.Findings[i]; hasProposals(f) && wanted(f) {
			byCheck[f.Check] = append(byCheck[f.Check], f)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byCheck)) {
		x.offerForCheck(whole, byCheck[name])
	}
}

func (x *Fixer) offerForCheck(whole *Reviewed, findings []*check.Finding) {
	// As with a check, a crash of ours must not stop a release.
	defer func() {
		if cause := recover(); cause != nil {
			findings[0].Help += "; the search for a fix crashed, so please report this to the crdguard project: " + text.Shorten(fmt.Sprint(cause))
		}
	}()
	var candidates []candidate
	for _, f := range findings {
		if proposals := x.propose(whole, f); len(proposals) > 0 {
			candidates = append(candidates, candidate{f, proposals})
		}
	}
	for batch := range slices.Chunk(candidates, mostTriedTogether) {
		x.offerTogether(whole, batch)
	}
	for _, c := range candidates {
		if c.Fix == nil && x.ctx.Err() == nil {
			x.offerOne(whole, c)
		}
	}
}

func (x *Fixer) offerOne(whole *Reviewed, c candidate) {
	f, subject := c.Finding, x.partFor(whole, c)
	if subject == whole {
		if x.wholeTrials == mostWholeTrials {
			return
		}
		x.wholeTrials++
	}
	var warning string
	for _, proposal := range c.proposals {
		// Versions that differ may agree in a part.
		proposal.Edits = inSharingVersions(schema.Of(subject.CRD), proposal.Edits)
		steps, after, left := x.try(subject, f, proposal)
		switch {
		case x.ctx.Err() != nil:
			return
		case len(left) > 0:
			warning = cmp.Or(warning, adviceAgainst(proposal, f, &left[0]))
		case x.canWrite(steps):
			setFix(f, steps, x.isSafe(subject, after))
			return
		}
	}
	f.Help = cmp.Or(warning, f.Help)
}

func (x *Fixer) canWrite(steps []patch.Proposal) bool {
	return x.CanWrite == nil || x.CanWrite(editsOf(steps))
}

func setFix(f *check.Finding, steps []patch.Proposal, safe bool) {
	f.Fix = &check.Fix{Safe: safe, Edits: editsOf(steps)}
	f.Fix.Description, f.Help = describe(steps)
}

func hasProposals(f *check.Finding) bool {
	c, known := engine.Lookup(f.Check)
	return known && c.Propose != nil
}

// propose returns the proposals for a finding, each for all the versions that share the schema.
func (x *Fixer) propose(r *Reviewed, f *check.Finding) (proposals []patch.Proposal) {
	c, known := engine.Lookup(f.Check)
	if !known || r.CRD == nil {
		return nil
	}
	for _, proposal := range x.passOn(r).Propose(c, r.Manifest, f) {
		proposal.Edits = inSharingVersions(schema.Of(r.CRD), proposal.Edits)
		proposals = append(proposals, proposal)
	}
	return proposals
}

func (x *Fixer) passOn(r *Reviewed) *pass.Pass {
	if x.passes[r.CRD] == nil {
		x.passes[r.CRD] = &pass.Pass{Context: x.ctx, CRD: schema.Of(r.CRD), Budgets: x.authoring.Policy.Budgets, SkipIllustrations: true}
	}
	return x.passes[r.CRD]
}

func inSharingVersions(c *schema.CRD, edits []patch.Edit) (all []patch.Edit) {
	var seen patch.EditSet
	for _, edit := range edits {
		if seen.Has(edit) {
			continue
		}
		all = append(all, edit)
		seen.Add(edit)
		place := patch.PlaceOf(edit.At)
		for i, v := range c.Versions {
			if place.InSchema && i != place.Version && v.SharesSchema(c.Versions[place.Version]) {
				edit.At = slices.Replace(slices.Clone(edit.At), 2, 3, strconv.Itoa(i))
				all = append(all, edit)
				seen.Add(edit)
			}
		}
	}
	return all
}

func editsOf(steps []patch.Proposal) (edits []patch.Edit) {
	for _, step := range steps {
		edits = append(edits, step.Edits...)
	}
	return edits
}

// describe words a fix. A step that is repeated in another version is told once.
func describe(steps []patch.Proposal) (description, help string) {
	var descriptions, helps []string
	for _, step := range steps {
		if slices.Contains(descriptions, step.Description) {
			continue
		}
		descriptions, helps = append(descriptions, step.Description), append(helps, step.Description)
		if step.Hint != "" {
			helps[len(helps)-1] += " (" + step.Hint + ")"
		}
	}
	return strings.Join(descriptions, ", and "), strings.Join(helps, ", and ")
}

func adviceAgainst(proposal patch.Proposal, f, left *check.Finding) string {
	advice := fmt.Sprintf("it is not enough to %s", proposal.Description)
	if left.Identity() != f.Identity() {
		advice += fmt.Sprintf(": then %s [%s]", left.Message, left.Check)
	}
	if proposal.Otherwise != "" {
		advice = proposal.Otherwise + "; " + advice
	}
	return advice
}
