// Package pass runs checks on one CRD, and attaches witnesses to their findings.
package pass

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// Pass is one run of checks over one CRD. It is not safe for concurrent use.
type Pass struct {
	// Context ends the work of the checks.
	Context context.Context
	CRD     *schema.CRD
	// Stored is the CRD that this one replaces, or nil.
	Stored  *schema.CRD
	Budgets check.Budgets
	// Illustrate is the least severity at which a finding that needs no proof is given a witness.
	Illustrate check.Severity
	// SkipIllustrations gives no such finding a witness.
	SkipIllustrations bool
	// Only, if it is not nil, names the checks that are wanted.
	Only sets.Set[string]

	running  *Check
	findings []*check.Finding
	memos    map[memoKey]any
	// search is the work that all checks share to find objects. Each check has its own for proofs, so that
	// a long search cannot hide an error that needs none.
	search   sample.Work
	proofs   sample.Work
	cutShort bool
}

// Run runs checks on a CRD with the API server's budgets, and returns their findings merged and sorted.
// It applies no policy; package engine does.
func Run(c *schema.CRD, checks ...*Check) []check.Finding {
	p := &Pass{Context: context.Background(), CRD: c, Budgets: check.ServerBudgets}
	var findings []check.Finding
	for _, each := range checks {
		findings = append(findings, p.Run(each)...)
	}
	return check.Merge(findings)
}

// Run runs one check and returns its findings.
func (p *Pass) Run(c *Check) []check.Finding {
	p.running, p.findings = c, nil
	p.search.Context, p.proofs = p.Context, sample.Work{Context: p.Context}
	c.Run(p)
	if p.proofs.Exhausted() {
		p.CutShort()
	}
	findings := make([]check.Finding, len(p.findings))
	for i, f := range p.findings {
		findings[i] = *f
	}
	return findings
}

// Report adds a finding about the whole CRD, and returns it for the check to complete. A check that can
// find several faults at one field tells them apart with SetCause; otherwise they are merged into one.
func (p *Pass) Report(at fieldpath.Pointer, format string, args ...any) *check.Finding {
	f := p.running.New(fmt.Sprintf(format, args...))
	f.CRD, f.At = p.CRD.Name(), at
	p.findings = append(p.findings, &f)
	return &f
}

// ReportField adds a finding about one keyword of a field's schema, or about all of it if keyword is empty.
func (p *Pass) ReportField(v *schema.Version, n *schema.Node, keyword, format string, args ...any) *check.Finding {
	at := v.NodeAt(n)
	if keyword != "" {
		at = append(at, keyword)
	}
	f := p.Report(at, format, args...)
	f.Version = v.Name
	f.SetField(n.Steps())
	return f
}

// ReportRule adds a finding about a rule's source or its messageExpression, as key says. That source is its cause.
func (p *Pass) ReportRule(v *schema.Version, r *schema.Rule, key, format string, args ...any) *check.Finding {
	f := p.ReportField(v, r.Node, "", format, args...)
	f.At = v.RuleAt(r).Key(key)
	source := r.Rule
	if key == "messageExpression" {
		source = r.MessageExpression
	}
	f.SetCause(text.OneLine(source))
	return f
}

// Served returns the versions that can hold objects and have a structural schema, the storage version first.
func (p *Pass) Served() []*schema.Version {
	return slices.DeleteFunc(p.CRD.Served(), func(v *schema.Version) bool { return !v.Structural() })
}

// Schemas returns one of the served versions for each different schema.
func (p *Pass) Schemas() []*schema.Version { return schema.DistinctSchemas(p.Served()) }

// Nodes visits every field of every schema, until the context ends.
func (p *Pass) Nodes() iter.Seq2[*schema.Version, *schema.Node] {
	return func(yield func(*schema.Version, *schema.Node) bool) {
		for _, v := range p.Schemas() {
			for _, n := range v.Root().Walk() {
				if p.Context.Err() != nil || !yield(v, n) {
					return
				}
			}
		}
	}
}

// Rules visits every rule that compiles, in every schema, until the context ends.
func (p *Pass) Rules() iter.Seq2[*schema.Version, *schema.Rule] {
	return func(yield func(*schema.Version, *schema.Rule) bool) {
		for _, v := range p.Schemas() {
			for _, r := range v.Rules() {
				if p.Context.Err() != nil || celrule.Test(r).Err == nil && !yield(v, r) {
					return
				}
			}
		}
	}
}

type memoKey struct {
	key    any
	result reflect.Type
}

// Memo lets the checks of one pass share work: it calls compute once for each key and type of result.
func Memo[K comparable, V any](p *Pass, key K, compute func() V) V {
	typed := memoKey{key, reflect.TypeFor[V]()}
	if value, found := p.memos[typed].(V); found {
		return value
	}
	value := compute()
	if p.memos == nil {
		p.memos = map[memoKey]any{}
	}
	p.memos[typed] = value
	return value
}
