package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/text"
)

// Repeat is a finding that is folded into another, since one check found both at one line of Go.
type Repeat struct {
	CRD     string `json:"crd"`
	Version string `json:"version,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// foldBySource makes one finding of those that a check has at one line of Go: the first of the most severe.
func (r *Report) foldBySource() {
	type key struct {
		file, check string
		line        int
	}
	firsts := map[key]int{}
	kept := make([]Finding, 0, len(r.Findings))
	for _, f := range r.Findings {
		if f.Source == nil || f.Source.Inexact {
			kept = append(kept, f)
			continue
		}
		at := key{f.Source.File, f.Check, f.Source.Line}
		i, seen := firsts[at]
		if !seen {
			firsts[at] = len(kept)
			kept = append(kept, f)
			continue
		}
		if f.Severity > kept[i].Severity {
			f.Also = kept[i].Also
			f, kept[i] = kept[i], f
		}
		kept[i].Also = append(kept[i].Also, Repeat{f.CRD, f.Version, f.Field, f.Message})
		*r.Summary.of(f.Severity)--
	}
	r.Findings = kept
}

// atSources returns a copy of the report whose findings stand at their places in Go, where they have one.
func (r *Report) atSources() *Report {
	if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Source != nil }) {
		return r
	}
	moved := *r
	moved.Findings = slices.Clone(r.Findings)
	for i := range moved.Findings {
		if f := &moved.Findings[i]; f.Source != nil {
			f.generated = f.place()
			f.File, f.Line, f.Column, f.Excerpt = f.Source.File, f.Source.Line, f.Source.Column, f.Source.Excerpt
		}
	}
	slices.SortStableFunc(moved.Findings, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return &moved
}

func (f *Finding) sourceDetails() []detail {
	if f.Source == nil {
		return nil
	}
	details := []detail{{"generated", f.generated}}
	if foreign := f.Source.ForeignType; foreign != "" {
		details = append(details, detail{"source", "this comes from " + foreign + ", in another module; the place is the nearest field of yours"})
	}
	const mostListed = 5
	for _, repeat := range f.Also[:min(len(f.Also), mostListed)] {
		details = append(details, detail{"also", joinWords(" ", repeat.CRD, repeat.Version, repeat.Field)})
	}
	if more := len(f.Also) - mostListed; more > 0 {
		details = append(details, detail{"also", fmt.Sprintf("%s more, which -o json lists", text.Thousands(uint64(more)))})
	}
	return details
}

// WithoutSource notes a CRD for which --source has no Go type.
func (c *Collector) WithoutSource(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i, _ := slices.BinarySearch(c.report.WithoutSource, name)
	c.report.WithoutSource = slices.Insert(c.report.WithoutSource, i, name)
}

func (r *Report) sourceRemarks() []string {
	if len(r.WithoutSource) == 0 {
		return nil
	}
	return []string{text.Printable(fmt.Sprintf("--source has no Go type for %s: %s.", Count(len(r.WithoutSource), "CRD"), text.List(r.WithoutSource)))}
}
