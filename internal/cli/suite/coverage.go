package suite

import (
	"fmt"
	"maps"
	"math"

	"github.com/crdguard/crdguard/internal/cli/gosource"
	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// Coverage says which CEL rules the cases have tested.
type Coverage struct {
	Total   int `json:"total"`
	Covered int `json:"covered"`
	// Percent is rounded down to a tenth. It is 100 if there is no rule.
	Percent float64         `json:"percent"`
	Rules   []*RuleCoverage `json:"rules"`
}

// RuleCoverage is what the cases saw of one rule. Served versions that have the same schema share their rules.
type RuleCoverage struct {
	CRD      string   `json:"crd"`
	Versions []string `json:"versions"`
	Field    string   `json:"field"`
	Rule     string   `json:"rule"`
	// Passed is set if the rule gave true in a write, and Refused if it was among the reasons to refuse one.
	Passed  bool `json:"passed"`
	Refused bool `json:"refused"`

	File   string        `json:"file"`
	Line   int           `json:"line"`
	Column int           `json:"column"`
	Source *check.Source `json:"source,omitempty"`

	crd      *CRD
	version  *schema.Version
	rule     *schema.Rule
	position manifest.Position
}

// Cover returns the coverage of the CRDs' rules by the cases that passed. goTypes may be nil.
func Cover(crds []*CRD, results []*Result, goTypes *gosource.Tree) (*Coverage, error) {
	passed, refused := map[*schema.Rule]bool{}, map[*schema.Rule]bool{}
	for _, result := range results {
		if result.Failure == nil {
			maps.Copy(passed, result.passed)
			maps.Copy(refused, result.refused)
		}
	}
	coverage := &Coverage{Percent: 100, Rules: []*RuleCoverage{}}
	for _, c := range crds {
		rules := rulesOf(c)
		if err := locateRules(c, rules, goTypes); err != nil {
			return nil, err
		}
		for _, r := range rules {
			r.Passed, r.Refused = passed[r.rule], refused[r.rule]
			if r.Covered() {
				coverage.Covered++
			}
		}
		coverage.Rules = append(coverage.Rules, rules...)
	}
	coverage.Total = len(coverage.Rules)
	if coverage.Total > 0 {
		coverage.Percent = math.Floor(1000*float64(coverage.Covered)/float64(coverage.Total)) / 10
	}
	return coverage, nil
}

func rulesOf(c *CRD) []*RuleCoverage {
	if c.Schema == nil {
		return nil
	}
	var rules []*RuleCoverage
	served := c.Schema.Served()
	for _, v := range schema.DistinctSchemas(served) {
		var names []string
		for _, other := range served {
			if other.SharesSchema(v) {
				names = append(names, other.Name)
			}
		}
		for _, r := range v.Rules() {
			rules = append(rules, &RuleCoverage{CRD: c.Name, Versions: names, Field: r.Node.Field(), Rule: r.Rule, crd: c, version: v, rule: r})
		}
	}
	return rules
}

func locateRules(c *CRD, rules []*RuleCoverage, goTypes *gosource.Tree) error {
	if len(rules) == 0 {
		return nil
	}
	var pointers []fieldpath.Pointer
	for _, r := range rules {
		pointers = append(pointers, r.version.RuleAt(r.rule).Key("rule"))
	}
	positions, err := c.Origin.Locate(pointers)
	if err != nil {
		return err
	}
	for i, r := range rules {
		r.position = positions[i]
		r.File, r.Line, r.Column = r.position.File, r.position.Line, r.position.Column
		if goTypes != nil {
			r.Source = goTypes.Locate(c.Manifest, r.version.RuleAt(r.rule))
		}
	}
	if goTypes != nil {
		return goTypes.Err()
	}
	return nil
}

// Reaches reports whether at least a percentage of the rules is covered.
func (c *Coverage) Reaches(percent float64) bool {
	return 100*float64(c.Covered) >= percent*float64(c.Total)
}

func (c *Coverage) String() string {
	return fmt.Sprintf("%d of %s (%g%%)", c.Covered, report.Count(c.Total, "rule"), c.Percent)
}

// Covered reports whether the rule was seen both to pass and to refuse.
func (r *RuleCoverage) Covered() bool { return r.Passed && r.Refused }

// Place returns "file:line", in Go if the rule was found there.
func (r *RuleCoverage) Place() string {
	if r.Source != nil {
		return fmt.Sprintf("%s:%d", r.Source.File, r.Source.Line)
	}
	return fmt.Sprintf("%s:%d", r.File, r.Line)
}

// DescribeGap is one printable line about a rule that is not covered.
func (r *RuleCoverage) DescribeGap() string { return text.Printable(r.Place() + ": " + r.gap()) }

func (r *RuleCoverage) gap() string {
	unseen := "pass or refuse"
	switch {
	case r.Passed:
		unseen = "refuse"
	case r.Refused:
		unseen = "pass"
	}
	return fmt.Sprintf("no case saw this rule %s: %s", unseen, text.Shorten(r.rule.Text()))
}
