package defaulting

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// nameImpossible finds schemas that allow no valid object name.
var nameImpossible = &pass.Check{
	Name:     "metadata-name-impossible",
	Severity: check.Error,
	Summary:  "The schema allows no valid metadata.name, or not the CRD's own apiVersion and kind.",
	Explanation: "A name must be a lowercase DNS subdomain of at most 253 characters. If the schema's enum, pattern, " +
		"lengths or rules allow only other strings, no object can be created.",
	Example: `openAPIV3Schema:
  type: object
  properties:
    metadata:
      type: object
      properties:
        name: {type: string, enum: [Global]}`,
	Remedy: "Allow a name of lowercase letters, digits, hyphens and dots.",
	Run: func(p *pass.Pass) {
		for _, v := range p.Served() {
			findImpossibleType(p, v)
		}
		for _, v := range p.Schemas() {
			name, b := v.Root().Property("metadata").Property("name"), p.Builder(v)
			if !noValidName(b, name) {
				continue
			}
			f := p.ReportField(v, name, "", "no object can be created: the schema allows no valid metadata.name")
			f.Note = "the API server also requires a name to be a lowercase DNS subdomain of at most 253 characters"
			f.Help = "allow a name of lowercase letters, digits, hyphens and dots"
			b.ShowRefusal(f, sample.Plan{{Node: name, Op: sample.Set, Value: "sample"}}, func(broken *schema.Violation) bool {
				return broken.Node == name || broken.Rule != nil && slices.Contains(b.Analyze(broken.Rule, celrule.Test(broken.Rule)).Mentions, name)
			})
		}
	},
}

func findImpossibleType(p *pass.Pass, v *schema.Version) {
	for _, own := range []struct{ key, value string }{{"apiVersion", v.APIVersion()}, {"kind", p.CRD.Definition.Spec.Names.Kind}} {
		if n := v.Root().Property(own.key); !n.Allows(own.value) {
			f := p.ReportField(v, n, "", "no object can be created: the schema of %s does not allow %s", own.key, own.value)
			f.Help = "allow the CRD's own " + own.key
			p.Builder(v).ShowRefusal(f, sample.Plan{{Node: n, Op: sample.Set, Value: own.value}}, sample.Within(n))
		}
	}
}

// noValidName is true only with a proof: none of a closed set of names is valid, or the patterns have none in common with names.
func noValidName(b *pass.Builder, name *schema.Node) bool {
	invalid := func(names []any) bool {
		return !slices.ContainsFunc(names, func(candidate any) bool {
			s, _ := candidate.(string)
			return name.Allows(s) && len(validation.IsDNS1123Subdomain(s)) == 0
		})
	}
	var patterns []string
	for _, r := range slices.Concat(name.Rules, name.Parent.Parent.Rules) {
		if celrule.Test(r).Err != nil || celrule.Test(r).UsesOldSelf {
			continue
		}
		a := b.Analyze(r, celrule.Test(r))
		if names, closed := a.Choices(name); closed && invalid(names) {
			return true
		}
		patterns = append(patterns, a.Patterns(name)...)
	}
	for _, limits := range name.Conjuncts() {
		if len(limits.Enum) > 0 {
			return invalid(schema.EnumValues(limits.Enum))
		}
		if limits.Pattern != "" {
			patterns = append(patterns, limits.Pattern)
		}
	}
	if len(patterns) == 0 && !invalid([]any{"sample"}) {
		return false
	}
	least, most := name.SizeRange()
	names := pattern.ObjectNames(int(min(least, math.MaxInt32)), int(min(most, math.MaxInt32)))
	names.Patterns = append(names.Patterns, patterns...)
	_, result := b.Shortest(names)
	return result == pattern.Empty
}
