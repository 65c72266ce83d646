package report

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// Fixed is what --fix did to one CRD.
type Fixed struct {
	CRD string `json:"crd"`
	// Files were edited: the CRD's own, or Go files.
	Files    []string       `json:"files"`
	Findings []FixedFinding `json:"findings"`
	// InGo is set if markers were edited. The CRD then has its findings until it is generated again.
	InGo bool `json:"inGo,omitempty"`
	// Generated is set if the edited file is a generator's, which will undo the edits.
	Generated bool `json:"generated,omitempty"`
}

// FixedFinding is a finding whose fix was made.
type FixedFinding struct {
	Check string     `json:"check"`
	Field string     `json:"field,omitempty"`
	Fix   *check.Fix `json:"fix"`
}

// AddFixed notes the fixes that were made in a CRD.
func (c *Collector) AddFixed(fixed Fixed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.Fixed = append(c.report.Fixed, fixed)
}

// IsAccepted reports whether the baseline hides a finding about a CRD.
func (c *Collector) IsAccepted(f *check.Finding) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.filter.Baseline != nil && !c.filter.Record && c.filter.Baseline.covers(&Finding{Finding: *f})
}

func (f *Finding) fixDetails() []detail {
	switch {
	case f.Fix == nil:
		return nil
	case f.Fix.Safe:
		return []detail{{"fix", "--fix makes this edit"}}
	default:
		return []detail{{"fix", "--fix --unsafe-fixes makes this edit, which can break objects or clients"}}
	}
}

func (r *Report) fixRemarks() (remarks []string) {
	var inGo, generated int
	for _, fixed := range r.Fixed {
		remark := fmt.Sprintf("Fixed %s of %s in %s.", Count(len(fixed.Findings), "finding"), fixed.CRD, text.List(fixed.Files))
		remarks = append(remarks, text.Printable(remark))
		if fixed.InGo {
			inGo++
		} else if fixed.Generated {
			generated++
		}
	}
	if inGo > 0 {
		remarks = append(remarks, fmt.Sprintf("Regenerate %s from the edited Go types; until then the findings stay.", Count(inGo, "CRD")))
	}
	if generated > 0 {
		remarks = append(remarks, fmt.Sprintf("Regenerating will undo the fixes in %s; with --source DIR, --fix edits the Go markers.", Count(generated, "generated CRD")))
	}
	return remarks
}
