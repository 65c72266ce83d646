// Package engine runs crdguard's checks and applies a policy to what they find. The command line, the
// admission webhook and the audit all go through it, so they agree.
//
// To check CRDs in an operator's unit test, read each manifest into a map, pass it to [Engine.Decode],
// and pass the result to [Engine.Check].
package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/rules"
	"github.com/crdguard/crdguard/pkg/validation"
)

// Options configure an Engine. The zero value is the default policy on the newest known release.
type Options struct {
	Policy  *Policy
	Release crd.Release
	// MinSeverity saves the work of illustrating findings that will not be shown: those below it may lack a witness.
	MinSeverity check.Severity
	// AllAffected names every stored object that a finding is about, and not only the first few.
	AllAffected bool
}

// Engine reviews CRDs and their objects. It is safe for concurrent use.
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
			f := CheckCrashed.New(fmt.Sprintf("%s crashed, so its faults may be missed: %s", what, text.Shorten(fmt.Sprint(cause))))
			f.CRD, f.Help = name, "please report this to the crdguard project, with the CRD"
			f.SetCause(strings.TrimPrefix(what, "the check "))
			findings = []check.Finding{f}
		}
	}()
	return run()
}

// Decode reads a CRD's manifest as strictly as kubectl does. The CRD is nil if it cannot be read.
// Numbers in the manifest are int64 or float64, as k8s.io/apimachinery's decoders give them.
func (e *Engine) Decode(manifest map[string]any) (c *crd.CRD, findings []check.Finding) {
	findings = guarded("", "decoding", func() []check.Finding {
		decoded, found := validation.Decode(manifest, e.Release)
		if decoded != nil {
			c = (*crd.CRD)(schema.NewHandle(decoded))
		}
		return found
	})
	return c, e.Apply(findings)
}

// Outcome is what the API server makes of the write of a custom resource.
type Outcome = apiserver.Outcome

// Object puts a create of a custom resource, or an update of old, through what the API server does.
// It changes object and not old.
func (e *Engine) Object(c *crd.CRD, object, old map[string]any) (outcome Outcome, findings []check.Finding) {
	outcome.Stored = object
	findings = guarded(c.Name(), "checking an object", func() (found []check.Finding) {
		outcome, found = validation.Object(schema.Of(c), object, old)
		return found
	})
	return outcome, e.Apply(findings)
}

// Costs returns the estimated cost of a CRD's rules against the policy's budgets.
func (e *Engine) Costs(c *crd.CRD) []rules.SchemaCost {
	return rules.Costs(schema.Of(c), e.Policy.Budgets)
}
