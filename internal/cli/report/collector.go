package report

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/pkg/check"
)

// Filter says which findings a report lists, and which fail the run.
type Filter struct {
	MinSeverity, FailOn check.Severity
	// Baseline may be nil.
	Baseline *Baseline
	// Record makes the findings of this run the baseline, in place of any other.
	Record bool
}

// Mildest returns the mildest severity that is listed or fails the run.
func (f Filter) Mildest() check.Severity {
	if f.FailOn == check.Off {
		return f.MinSeverity
	}
	return min(f.MinSeverity, f.FailOn)
}

// Collector builds a report. It is safe for concurrent use, and the order of calls does not show in the result.
type Collector struct {
	*collected
	// context labels what is added, in a report on several clusters.
	context string
}

// collected is shared by the collectors of one report.
type collected struct {
	filter Filter

	mu      sync.Mutex
	report  Report
	skipped map[string]int
	byCRD   map[rowKey]*CRDSummary
	audited []rowKey
	hidden  int
}

type rowKey struct{ context, crd string }

// NewCollector returns an empty collector.
func NewCollector(filter Filter) *Collector {
	if filter.Record {
		filter.Baseline = NewBaseline()
	}
	return &Collector{collected: &collected{
		filter: filter, report: Report{Findings: []Finding{}, FailOn: filter.FailOn},
		skipped: map[string]int{}, byCRD: map[rowKey]*CRDSummary{},
	}}
}

// InContext returns a collector for the same report, which labels what it adds with a kubeconfig context.
func (c *Collector) InContext(name string) *Collector { return &Collector{c.collected, name} }

// Add adds findings that have no place in a file.
func (c *Collector) Add(findings []check.Finding) { c.AddAt(manifest.Position{}, findings) }

// AddAt adds findings at one position.
func (c *Collector) AddAt(position manifest.Position, findings []check.Finding) {
	listed := c.admit(position.File, findings)
	c.list(listed, slices.Repeat([]manifest.Position{position}, len(listed)))
}

// AddIn adds findings about one document, and looks up the place of those that will be listed.
func (c *Collector) AddIn(origin manifest.Origin, findings []check.Finding) error {
	listed := c.admit(origin.File(), findings)
	if len(listed) == 0 {
		return nil
	}
	pointers := make([]fieldpath.Pointer, len(listed))
	for i := range listed {
		pointers[i] = listed[i].At
	}
	positions, err := origin.Locate(pointers)
	if err == nil {
		c.list(listed, positions)
	}
	return err
}

// admit counts the findings that the baseline does not cover, and returns those severe enough to be listed.
func (c *Collector) admit(file string, findings []check.Finding) (listed []Finding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range findings {
		f := Finding{Finding: findings[i], Context: c.context}
		f.File, f.Claim = file, nil
		if c.covered(&f) {
			c.hidden++
			continue
		}
		*c.report.Summary.of(f.Severity)++
		*c.row(f.CRD).of(f.Severity)++
		if f.Severity >= c.filter.MinSeverity {
			listed = append(listed, f)
		}
	}
	return listed
}

func (c *Collector) covered(f *Finding) bool {
	baseline := c.filter.Baseline
	if baseline == nil {
		return false
	}
	if c.filter.Record && f.Severity >= c.filter.Mildest() {
		baseline.record(f)
	}
	return baseline.covers(f)
}

func (c *Collector) list(findings []Finding, positions []manifest.Position) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, f := range findings {
		f.File, f.Line, f.Column, f.Excerpt = positions[i].File, positions[i].Line, positions[i].Column, positions[i].Excerpt
		c.report.Findings = append(c.report.Findings, f)
	}
}

func (c *Collector) row(name string) *CRDSummary {
	key := rowKey{c.context, name}
	if c.byCRD[key] == nil {
		c.byCRD[key] = &CRDSummary{Context: c.context, Name: name}
	}
	return c.byCRD[key]
}

// Reviewed counts CRDs and custom resources.
func (c *Collector) Reviewed(crds, objects int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.Summary.CRDs += crds
	c.report.Summary.Objects += objects
}

// Audited counts an installed CRD and its stored objects, and gives it a row in the summary by CRD.
func (c *Collector) Audited(name string, objects int, unread bool) {
	c.Reviewed(1, objects)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.audited = append(c.audited, rowKey{c.context, name})
	c.report.Summary.ObjectsTried += objects
	row := c.row(name)
	row.Objects, row.Unread = objects, unread
}

// Tried counts stored objects that an update was tried on.
func (c *Collector) Tried(objects int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.Summary.ObjectsTried += objects
}

// ShowTried makes the report say how many stored objects were tried, even if that is none.
func (c *Collector) ShowTried() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.showTried = true
}

// ReadCluster names a cluster that the report is about.
func (c *Collector) ReadCluster(cluster Cluster) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.Clusters = append(c.report.Clusters, cluster)
}

// Incomplete notes why a part of the work was not done. The report is written, and the run counts as one that could not run.
func (c *Collector) Incomplete(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.Incomplete = append(c.report.Incomplete, joinWords(": ", c.context, cause.Error()))
}

// Skipped counts an object that was not reviewed.
func (c *Collector) Skipped(kind string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.Summary.Skipped++
	c.skipped[kind]++
}

// Read notes the files that are reviewed.
func (c *Collector) Read(files []*manifest.File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Several inputs can be derived from one file.
	named := map[string]bool{}
	for _, file := range files {
		if !named[file.Name] {
			named[file.Name] = true
			c.report.Files = append(c.report.Files, file.Name)
		}
	}
}

// Baseline returns the baseline in use, which is complete once every finding has been added.
func (c *Collector) Baseline() *Baseline { return c.filter.Baseline }

// Report returns what has been collected, sorted.
func (c *Collector) Report() *Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	report := c.report
	slices.SortFunc(report.Findings, compareFindings)
	report.foldBySource()
	for _, kind := range slices.Sorted(maps.Keys(c.skipped)) {
		report.SkippedKinds = append(report.SkippedKinds, SkippedKind{kind, c.skipped[kind]})
	}
	slices.Sort(report.Incomplete)
	slices.SortFunc(c.audited, func(a, b rowKey) int { return cmp.Or(cmp.Compare(a.context, b.context), cmp.Compare(a.crd, b.crd)) })
	for _, key := range c.audited {
		report.ByCRD = append(report.ByCRD, *c.byCRD[key])
	}
	if c.filter.Baseline != nil {
		report.Baseline = &BaselineUse{Hidden: c.hidden, Unused: c.filter.Baseline.unused()}
	}
	return &report
}

// compareFindings orders by place, and then by all that a finding says.
func compareFindings(a, b Finding) int {
	order := cmp.Or(
		cmp.Compare(a.Context, b.Context), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
		cmp.Compare(a.CRD, b.CRD), cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Check, b.Check),
	)
	if order != 0 {
		return order
	}
	return cmp.Compare(a.Plain(), b.Plain())
}
