package pass

import (
	"strconv"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// Fault is a finding, with what a check needs in order to propose edits for it.
type Fault struct {
	*check.Finding
	Pass     *Pass
	Manifest map[string]any
	// In is the version of the finding's place, or nil. Node is the finding's field in it, or the nearest above.
	In   *schema.Version
	Node *schema.Node
}

// Propose returns the edits that a check has for one of its findings, the best first. None of them has been tried.
func (p *Pass) Propose(c *Check, manifest map[string]any, f *check.Finding) []patch.Proposal {
	if c.Propose == nil {
		return nil
	}
	p.search.Context, p.proofs.Context = p.Context, p.Context
	fault := Fault{Finding: f, Pass: p, Manifest: manifest}
	if index := patch.PlaceOf(f.At).Version; index >= 0 {
		fault.In = p.CRD.Versions[index]
		fault.Node, _ = fault.In.Root().Follow(f.Path)
	}
	return c.Propose(fault)
}

// Keyword returns the place in the manifest of a keyword of the finding's field.
func (f Fault) Keyword(name string) fieldpath.Pointer { return f.In.NodeAt(f.Node).Key(name) }

// Value returns what the manifest has at the finding's place.
func (f Fault) Value() any {
	value, _ := f.At.Get(f.Manifest)
	return value
}

// Rule returns the rule at the finding's place, or nil.
func (f Fault) Rule() *schema.Rule { return RuleAt(f.Pass.CRD, f.At) }

// RuleAt returns the rule that a place in the manifest belongs to, or nil.
func RuleAt(c *schema.CRD, at fieldpath.Pointer) *schema.Rule {
	place := patch.PlaceOf(at)
	if !place.InSchema || len(place.Rest) < 2 || place.Rest[0] != schema.RuleKeyword {
		return nil
	}
	holder, undeclared := c.Versions[place.Version].Root().Follow(place.Field)
	i, err := strconv.Atoi(place.Rest[1])
	if err != nil || len(undeclared) > 0 || i >= len(holder.Rules) {
		return nil
	}
	return holder.Rules[i]
}
