package check

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/crdguard/crdguard/pkg/crd"
)

// Pass is one run of checks over one CRD. It is not safe for concurrent use.
type Pass struct {
	CRD *crd.CRD
	// Stored is the CRD that this one replaces, or nil.
	Stored  *crd.CRD
	Budgets Budgets
	// Illustrate is the least severity at which a finding that needs no proof is given a witness.
	Illustrate Severity

	running  *Check
	findings []*Finding
	memos    map[memoKey]any
}

// Run runs checks on a CRD with the API server's budgets, and returns their findings merged and sorted.
// It applies no policy; package engine does.
func Run(c *crd.CRD, checks ...*Check) []Finding {
	p := &Pass{CRD: c, Budgets: ServerBudgets}
	var findings []Finding
	for _, each := range checks {
		findings = append(findings, p.Run(each)...)
	}
	return Merge(findings)
}

// Run runs one check and returns its findings.
func (p *Pass) Run(c *Check) []Finding {
	p.running, p.findings = c, nil
	c.Run(p)
	findings := make([]Finding, len(p.findings))
	for i, f := range p.findings {
		findings[i] = *f
	}
	return findings
}

// Report adds a finding about the whole CRD, and returns it for the check to complete.
func (p *Pass) Report(at crd.Pointer, format string, args ...any) *Finding {
	f := p.running.New(fmt.Sprintf(format, args...))
	f.CRD, f.At = p.CRD.Name(), at
	p.findings = append(p.findings, &f)
	return &f
}

// ReportField adds a finding about one keyword of a field's schema, or about all of it if keyword is empty.
func (p *Pass) ReportField(v *crd.Version, n *crd.Node, keyword, format string, args ...any) *Finding {
	at := v.NodeAt(n)
	if keyword != "" {
		at = append(at, keyword)
	}
	f := p.Report(at, format, args...)
	f.Version, f.Field = v.Name, n.Field()
	return f
}

// ReportRule adds a finding about a rule's source or its messageExpression, as key says.
func (p *Pass) ReportRule(v *crd.Version, r *crd.Rule, key, format string, args ...any) *Finding {
	f := p.ReportField(v, r.Node, "", format, args...)
	f.At = v.RuleAt(r).Key(key)
	return f
}

// Served returns the versions that can hold objects and have a structural schema, the storage version first.
func (p *Pass) Served() []*crd.Version {
	return slices.DeleteFunc(p.CRD.Served(), func(v *crd.Version) bool { return !v.Structural() })
}

// Schemas returns one of the served versions for each different schema.
func (p *Pass) Schemas() []*crd.Version { return crd.DistinctSchemas(p.Served()) }

// Nodes visits every field of every schema.
func (p *Pass) Nodes() iter.Seq2[*crd.Version, *crd.Node] {
	return func(yield func(*crd.Version, *crd.Node) bool) {
		for _, v := range p.Schemas() {
			for _, n := range v.Root().Walk() {
				if !yield(v, n) {
					return
				}
			}
		}
	}
}

// Rules visits every rule that compiles, in every schema.
func (p *Pass) Rules() iter.Seq2[*crd.Version, *crd.Rule] {
	return func(yield func(*crd.Version, *crd.Rule) bool) {
		for _, v := range p.Schemas() {
			for _, r := range v.Rules() {
				if r.Test().Err == nil && !yield(v, r) {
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
