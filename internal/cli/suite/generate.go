package suite

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/rulecases"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// Generated holds cases for the rules that were not covered.
type Generated struct {
	// Suites is YAML, with a document for each schema.
	Suites string `json:"suites"`
	Cases  int    `json:"cases"`
	// Uncovered are the rules that these cases do not cover either.
	Uncovered []*RuleCoverage `json:"uncovered"`
}

const generatedHeader = `# Written by crdguard test --generate, for Kubernetes %s.
# These cases pin today's behaviour, whether or not it is right. Read each one:
# a case that surprises you has found a fault in its rule.
`

// suiteText and caseText are a suite and a case as they are written.
type suiteText struct {
	Name    string              `yaml:"name"`
	CRDName string              `yaml:"crdName"`
	Version string              `yaml:"version"`
	Tests   map[List][]caseText `yaml:"tests"`
}

type caseText struct {
	Name                string `yaml:"name"`
	Initial             string `yaml:"initial"`
	Updated             string `yaml:"updated,omitempty"`
	ExpectedError       string `yaml:"expectedError,omitempty"`
	ExpectedStatusError string `yaml:"expectedStatusError,omitempty"`
}

// generator writes the suite for one schema.
type generator struct {
	crd     *CRD
	version *schema.Version
	// rules are those that are not covered.
	rules []*RuleCoverage

	tests map[List][]caseText
	// written holds the cases with no names, since one object often passes many rules.
	written map[caseText]bool
	// passed and refused are what the written cases see.
	passed, refused map[*schema.Rule]bool
}

// Generate writes a case that breaks each rule which none has seen refuse, and one that passes it.
// It runs each case from its text, and leaves out any that fails.
func Generate(ctx context.Context, coverage *Coverage, release schema.Release) (*Generated, error) {
	generators, err := generatorsFor(coverage)
	if err != nil {
		return nil, err
	}
	if err := inParallel(ctx, generators, func(_ int, g *generator) error { return g.search(ctx) }); err != nil {
		return nil, err
	}
	generated := &Generated{Uncovered: []*RuleCoverage{}}
	var documents []string
	for _, g := range generators {
		generated.Cases += len(g.written)
		generated.Uncovered = append(generated.Uncovered, g.uncovered()...)
		if len(g.written) == 0 {
			continue
		}
		name := g.crd.Schema.Definition.Spec.Names.Kind + " " + g.version.Name + ", generated"
		document, err := encode(suiteText{Name: name, CRDName: g.crd.Name, Version: g.version.Name, Tests: g.tests})
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	generated.Suites = header(release, generated.Uncovered) + strings.Join(documents, "---\n")
	return generated, nil
}

func generatorsFor(coverage *Coverage) ([]*generator, error) {
	var generators []*generator
	byName := map[string]*CRD{}
	for _, r := range coverage.Rules {
		if r.Covered() {
			continue
		}
		if other := byName[r.CRD]; other != nil && other != r.crd {
			return nil, fmt.Errorf("%s is in both %s and %s, and one file of suites can test only one; generate for each in turn", r.CRD, other.Origin.File(), r.File)
		}
		byName[r.CRD] = r.crd
		if len(generators) == 0 || generators[len(generators)-1].version != r.version {
			generators = append(generators, &generator{
				crd: r.crd, version: r.version, tests: map[List][]caseText{}, written: map[caseText]bool{},
				passed: map[*schema.Rule]bool{}, refused: map[*schema.Rule]bool{},
			})
		}
		last := generators[len(generators)-1]
		last.rules = append(last.rules, r)
	}
	return generators, nil
}

func (g *generator) search(ctx context.Context) error {
	var rules []*schema.Rule
	hasRefused := map[*schema.Rule]bool{}
	for _, r := range g.rules {
		rules, hasRefused[r.rule] = append(rules, r.rule), r.Refused
	}
	for _, found := range rulecases.Cases(ctx, g.version, rules) {
		if found.Refuses && hasRefused[found.Rule] {
			continue
		}
		if err := g.add(ctx, found); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (g *generator) add(ctx context.Context, found rulecases.Case) error {
	list, unnamed, err := g.textOf(found)
	if err != nil || g.written[unnamed] {
		return err
	}
	named := unnamed
	named.Name = nameOf(found)
	encoded, err := encode(named)
	if err != nil {
		return err
	}
	fields, _, err := manifest.TextPart(encoded).Value()
	if err != nil {
		return err
	}
	s := &Suite{CRD: g.crd}
	suiteReader{reader: &reader{}, suite: s}.readCase(fields, &Case{Suite: s, List: list})
	if len(s.Cases) == 0 {
		return nil
	}
	if result := Run(ctx, s.Cases[0], nil); result.Failure == nil {
		maps.Copy(g.passed, result.passed)
		maps.Copy(g.refused, result.refused)
		g.tests[list], g.written[unnamed] = append(g.tests[list], named), true
	}
	return nil
}

func nameOf(found rulecases.Case) string {
	verb := "passes"
	if found.Refuses {
		verb = "breaks"
	}
	return text.Printable(fmt.Sprintf("%s %s %s", found.Rule.Node.Label(), verb, text.Shorten(found.Rule.Text())))
}

func (g *generator) textOf(found rulecases.Case) (List, caseText, error) {
	var c caseText
	switch {
	case found.OnStatus && found.Refuses:
		c.ExpectedStatusError = found.Message
	case found.Refuses:
		c.ExpectedError = found.Message
	}
	object, err := yaml.Marshal(found.Object)
	if err != nil {
		return "", c, err
	}
	before := found.Before
	// Only a case of onUpdate writes a status.
	if before == nil && g.version.HasStatus() && found.Object["status"] != nil && c.ExpectedError == "" {
		before = maps.Clone(found.Object)
		delete(before, "status")
	}
	if before == nil {
		c.Initial = string(object)
		return OnCreate, c, nil
	}
	initial, err := yaml.Marshal(before)
	c.Initial, c.Updated = string(initial), string(object)
	return OnUpdate, c, err
}

func (g *generator) uncovered() []*RuleCoverage {
	var rules []*RuleCoverage
	for _, r := range g.rules {
		after := *r
		after.Passed, after.Refused = r.Passed || g.passed[r.rule], r.Refused || g.refused[r.rule]
		rules = append(rules, &after)
	}
	return slices.DeleteFunc(rules, (*RuleCoverage).Covered)
}

func header(release schema.Release, uncovered []*RuleCoverage) string {
	var out strings.Builder
	fmt.Fprintf(&out, generatedHeader, release)
	if len(uncovered) > 0 {
		out.WriteString("#\n# The search found no case for these rules:\n")
	}
	for _, r := range uncovered {
		fmt.Fprintf(&out, "#   %s\n", r.DescribeGap())
	}
	return out.String()
}

func encode(value any) (string, error) {
	var out strings.Builder
	encoder := yamlv3.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	err := encoder.Close()
	return out.String(), err
}
