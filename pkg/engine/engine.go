// Package engine runs crdguard's checks and applies a policy to what they find. The command line, the
// admission webhook and the audit all go through it, so they agree.
//
// To check CRDs in an operator's unit test, read each manifest into a map, pass it to [Engine.Decode],
// and pass the result to [Engine.Check].
package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/rules"
	"github.com/crdguard/crdguard/pkg/validation"
	"github.com/crdguard/crdguard/pkg/witness"
)

// Options configure an Engine. The zero value is the default policy on the newest known release.
type Options struct {
	Policy  *Policy
	Release crd.Release
	// MinSeverity saves the work of illustrating findings that will not be shown: those below it may lack a witness.
	MinSeverity check.Severity
}

// Engine judges CRDs and their objects. It is safe for concurrent use.
//
// Each method applies the policy's severities and exemptions, gives one finding for each cause, and sorts
// them. A check that crashes becomes a CheckCrashed finding. The policy's mode is the caller's to apply.
type Engine struct {
	Options
	now func() time.Time
}

// New returns an engine. It is cheap.
func New(options Options) *Engine {
	options.Policy = cmp.Or(options.Policy, DefaultPolicy())
	options.Release = cmp.Or(options.Release, crd.NewestRelease)
	return &Engine{Options: options, now: time.Now}
}

// Apply applies the policy to findings that a caller made.
func (e *Engine) Apply(findings []check.Finding) []check.Finding {
	if len(findings) == 0 {
		return nil
	}
	return check.Merge(e.Policy.apply(findings, e.now()))
}

// guarded turns a crash into a finding: a fault of ours must not stop a release.
func guarded(name, what string, run func() []check.Finding) (findings []check.Finding) {
	defer func() {
		if cause := recover(); cause != nil {
			f := CheckCrashed.New(fmt.Sprintf("%s crashed, so its faults may be missed: %s", what, crd.Shorten(fmt.Sprint(cause))))
			f.CRD, f.Help = name, "please report this to the crdguard project, with the CRD"
			findings = []check.Finding{f}
		}
	}()
	return run()
}

// Decode reads a CRD's manifest as strictly as kubectl does. The CRD is nil if it cannot be read.
// Numbers in the manifest are int64 or float64, as k8s.io/apimachinery's decoders give them.
func (e *Engine) Decode(manifest map[string]any) (c *crd.CRD, findings []check.Finding) {
	findings = guarded("", "decoding", func() (found []check.Finding) {
		c, found = validation.Decode(manifest, e.Release)
		return found
	})
	return c, e.Apply(findings)
}

// Check returns the API server's verdict on creating a CRD, and the findings of every other check.
func (e *Engine) Check(c *crd.CRD) []check.Finding {
	p := e.pass(c, nil, e.Policy.Budgets)
	return e.Apply(append(e.run(p, refusalChecks), e.runFaults(p)...))
}

// Refusals returns what the API server will refuse of a create, or of an update of stored.
func (e *Engine) Refusals(next, stored *crd.CRD) []check.Finding {
	return e.Apply(e.run(e.pass(next, stored, check.ServerBudgets), refusalChecks))
}

// Faults returns what is wrong with a CRD that the API server has accepted. On an update it leaves out
// what stored already had, and what is below MinSeverity; stored is nil on a create.
func (e *Engine) Faults(next, stored *crd.CRD) []check.Finding {
	findings := e.faults(next, e.MinSeverity)
	if stored == nil {
		return findings
	}
	// Most updates have nothing left here, and then the stored CRD need not be checked.
	if findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Severity < e.MinSeverity }); len(findings) == 0 {
		return nil
	}
	known := map[check.Identity]check.Severity{}
	for _, f := range e.faults(stored, check.Error+1) {
		known[f.Identity()] = f.Severity
	}
	return slices.DeleteFunc(findings, func(f check.Finding) bool { return known[f.Identity()] >= f.Severity && f.Check != CheckCrashed.Name })
}

func (e *Engine) faults(c *crd.CRD, illustrate check.Severity) []check.Finding {
	p := e.pass(c, nil, e.Policy.Budgets)
	p.Illustrate = illustrate
	findings := e.runFaults(p)
	// The server has held the CRD to its own budgets, by its own release's estimate. Only lower ones are left.
	if lowered := e.Policy.Budgets; lowered != check.ServerBudgets {
		if lowered.Rule == check.ServerBudgets.Rule {
			lowered.Rule = math.MaxUint64
		}
		if lowered.Schema == check.ServerBudgets.Schema {
			lowered.Schema = math.MaxUint64
		}
		findings = append(findings, e.run(e.pass(c, nil, lowered), []*check.Check{rules.OverBudget})...)
	}
	return e.Apply(findings)
}

func (e *Engine) pass(c, stored *crd.CRD, budgets check.Budgets) *check.Pass {
	return &check.Pass{CRD: c, Stored: stored, Budgets: budgets, Illustrate: e.MinSeverity}
}

// runFaults runs the notes last, so that their witnesses cannot use up the work that a verdict needs.
func (e *Engine) runFaults(p *check.Pass) []check.Finding {
	findings := e.run(p, provingChecks)
	if witness.Exhausted(p) {
		f := SearchLimit.New("the search for witnesses stopped at its limit of work, so some faults may be missed")
		f.CRD = p.CRD.Name()
		findings = append(findings, f)
	}
	return append(findings, e.run(p, noteChecks)...)
}

func (e *Engine) run(p *check.Pass, checks []*check.Check) (findings []check.Finding) {
	for _, c := range checks {
		// The server's verdict also gives findings under the names of other checks.
		if e.Policy.Checks[c.Name] != check.Off || c == validation.Refused {
			findings = append(findings, guarded(p.CRD.Name(), "the check "+c.Name, func() []check.Finding { return p.Run(c) })...)
		}
	}
	return findings
}

// Conflicts returns the names of c that other CRDs hold. It reads only their name, spec.group,
// spec.names and status.acceptedNames.
func (e *Engine) Conflicts(c *apiextensionsv1.CustomResourceDefinition, others []*apiextensionsv1.CustomResourceDefinition) []check.Finding {
	return e.Apply(validation.Conflicts(c, others))
}

// Object puts a create of a custom resource, or an update of old, through what the API server does.
// It changes object and not old.
func (e *Engine) Object(c *crd.CRD, object, old map[string]any) (outcome crd.Outcome, findings []check.Finding) {
	outcome.Stored = object
	findings = guarded(c.Name(), "judging an object", func() (found []check.Finding) {
		outcome, found = validation.Object(c, object, old)
		return found
	})
	return outcome, e.Apply(findings)
}

// Stored returns what an object, as read from a cluster, breaks today. It names fields and never values.
func (e *Engine) Stored(c *crd.CRD, object map[string]any) []check.Finding {
	return e.Apply(guarded(c.Name(), "judging a stored object", func() []check.Finding { return validation.Stored(c, object) }))
}

// Costs returns the estimated cost of a CRD's rules against the policy's budgets.
func (e *Engine) Costs(c *crd.CRD) []rules.SchemaCost { return rules.Costs(c, e.Policy.Budgets) }
