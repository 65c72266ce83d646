package suite

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Report adds what is wrong with the plan's files, and returns the number of problems that keep cases from running.
func (p *Plan) Report(out *report.Collector) (blocking int, _ error) {
	out.CountCases()
	out.Reviewed(len(p.CRDs), 0)
	for _, kind := range p.Skipped {
		out.Skipped(kind)
	}
	for _, problem := range p.Problems {
		f := engine.InputInvalid.New(problem.Message)
		f.Help = problem.Help
		f.SetCause(problem.Tag, problem.Key)
		if problem.Tolerated {
			f.Severity = check.Warning
		} else {
			blocking++
		}
		out.AddAt(problem.Position, []check.Finding{f})
	}
	for _, c := range p.CRDs {
		if err := out.AddIn(c.Origin, c.Refusals); err != nil {
			return 0, err
		}
	}
	return blocking, nil
}

// ReportResults adds each case, and a finding at the place of each that failed.
func ReportResults(out *report.Collector, results []*Result) error {
	positions := map[*Suite]map[*Case]manifest.Position{}
	for _, result := range results {
		c, failure := result.Case, result.Failure
		ran := report.Case{Suite: c.Suite.Name, Name: c.Title(), File: c.Suite.Origin.File()}
		if failure == nil {
			out.CasePassed(ran)
			continue
		}
		if positions[c.Suite] == nil {
			located, err := c.Suite.Locate()
			if err != nil {
				return err
			}
			positions[c.Suite] = located
		}
		f := caseFailed.New(fmt.Sprintf("%s: %s", text.Cut(c.Name, longestName), failure.Message))
		f.CRD, f.Help = c.Suite.CRD.Name, failure.Help
		f.SetCause(c.Suite.Name, c.Title())
		out.CaseFailed(ran, positions[c.Suite][c], f, failure.Mismatch)
	}
	return nil
}

// longestName leaves room for names that are whole sentences.
const longestName = 300

// Locate returns the place at which each case starts.
func (s *Suite) Locate() (map[*Case]manifest.Position, error) {
	var pointers []fieldpath.Pointer
	for _, c := range s.Cases {
		pointers = append(pointers, c.At)
	}
	positions, err := s.Origin.Locate(pointers)
	byCase := map[*Case]manifest.Position{}
	for i, position := range positions {
		byCase[s.Cases[i]] = position
	}
	return byCase, err
}

// ReportGaps adds a note for each rule that is not covered.
func (c *Coverage) ReportGaps(out *report.Collector) {
	for _, r := range c.Rules {
		if r.Covered() {
			continue
		}
		f := ruleUntested.New(r.gap())
		f.CRD, f.Version, f.Source = r.CRD, r.version.Name, r.Source
		f.SetField(r.rule.Node.Steps())
		f.SetCause(r.Rule)
		out.AddAt(r.position, []check.Finding{f})
	}
}

// Require adds an error unless a percentage of the rules is covered.
func (c *Coverage) Require(out *report.Collector, percent float64) {
	if !c.Reaches(percent) {
		f := coverageTooLow.New(fmt.Sprintf("the cases cover %s, and --min-coverage is %g", c, percent))
		f.Help = "--coverage lists the rules, and --generate writes the missing cases"
		out.Add([]check.Finding{f})
	}
}
