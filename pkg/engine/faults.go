package engine

import (
	"context"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/rules"
	"github.com/crdguard/crdguard/pkg/validation"
)

// refusals returns what the API server refuses of a create or an update.
func (e *Engine) refusals(ctx context.Context, request Request) []check.Finding {
	if request.New == nil {
		return nil
	}
	p := e.newPass(ctx, request.New, check.ServerBudgets)
	p.Stored = schema.Of(request.Old)
	return e.Apply(e.run(p, refusalChecks))
}

// newFaults returns what is wrong with a CRD that the API server accepts. On an update it leaves out
// what the old CRD already had, and what is below MinSeverity.
func (e *Engine) newFaults(ctx context.Context, request Request) []check.Finding {
	if request.New == nil {
		return nil
	}
	findings := e.faults(e.newPass(ctx, request.New, e.Policy.Budgets), request)
	if request.Old == nil {
		return findings
	}
	findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Severity < e.MinSeverity })
	if len(findings) == 0 {
		return nil // As for most updates, the old CRD need not be checked.
	}
	oldPass := e.newPass(ctx, request.Old, e.Policy.Budgets)
	oldPass.SkipIllustrations = true
	// Whether the search reaches its limit depends on all checks.
	if found := checksAmong(findings); !found.Has(SearchLimit.Name) {
		oldPass.Only = found
	}
	known := map[check.Identity]check.Severity{}
	for _, f := range e.faults(oldPass, request) {
		known[f.Identity()] = f.Severity
	}
	return slices.DeleteFunc(findings, func(f check.Finding) bool {
		return known[f.Identity()] >= f.Severity && f.Check != CheckCrashed.Name
	})
}

func checksAmong(findings []check.Finding) sets.Set[string] {
	names := sets.New[string]()
	for i := range findings {
		names.Insert(findings[i].Check)
	}
	return names
}

// faults runs every check on the pass's CRD but those for the API server's refusals.
func (e *Engine) faults(p *pass.Pass, request Request) []check.Finding {
	// The notes come last, so that their witnesses cannot use up the work that a verdict needs.
	findings := e.run(p, provingChecks)
	if p.Exhausted() {
		f := SearchLimit.New("the search for witnesses stopped at its limit of work, so some faults may be missed")
		f.CRD = p.CRD.Name()
		findings = append(findings, f)
	}
	findings = append(findings, e.run(p, noteChecks)...)
	findings = append(findings, e.overLoweredBudgets(p)...)
	findings = append(findings, validation.Conflicts(p.CRD.Definition, request.Neighbours)...)

	if request.Phase == Validating {
		// A write that has come this far was not too large.
		findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Check == validation.TooLargeToApply.Name })
	}
	findings = e.Apply(findings)
	if request.Phase == Installing || request.Phase == Validating {
		e.Policy.lowerConfined(findings)
	}
	return findings
}

// overLoweredBudgets holds a CRD to the budgets that the policy sets below the API server's own.
func (e *Engine) overLoweredBudgets(p *pass.Pass) []check.Finding {
	lowered := e.Policy.Budgets
	if lowered == check.ServerBudgets {
		return nil
	}
	if lowered.Rule == check.ServerBudgets.Rule {
		lowered.Rule = math.MaxUint64
	}
	if lowered.Schema == check.ServerBudgets.Schema {
		lowered.Schema = math.MaxUint64
	}
	return e.run(&pass.Pass{Context: p.Context, CRD: p.CRD, Budgets: lowered}, []*pass.Check{rules.OverBudget})
}

func (e *Engine) newPass(ctx context.Context, c *crd.CRD, budgets check.Budgets) *pass.Pass {
	return &pass.Pass{Context: ctx, CRD: schema.Of(c), Budgets: budgets, Illustrate: e.MinSeverity}
}

func (e *Engine) run(p *pass.Pass, checks []*pass.Check) (findings []check.Finding) {
	for _, c := range checks {
		if p.Context.Err() != nil {
			break
		}
		if p.Only != nil && !p.Only.Has(c.Name) {
			continue
		}
		// The server's verdict also gives findings under the names of other checks.
		if e.Policy.Checks[c.Name] != check.Off || c == validation.Refused {
			findings = append(findings, guarded(p.CRD.Name(), "the check "+c.Name, func() []check.Finding { return p.Run(c) })...)
		}
	}
	return findings
}
