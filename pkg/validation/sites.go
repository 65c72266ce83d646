package validation

import (
	"maps"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// site is a place in a schema that limits the values of a field: the field's own schema, or a branch of an
// allOf, anyOf or oneOf on the field or above it. What stands in a not is no site.
type site struct {
	version *schema.Version
	node    *schema.Node
	limits  *structuralschema.ValueValidation
	// holder is the field in whose schema the site stands, and below is the way from there.
	holder *schema.Node
	below  fieldpath.Pointer
	// alternative is set inside an anyOf or oneOf, where a value need not meet the limits.
	alternative bool
}

// ownSite returns the site of a field's own schema.
func ownSite(v *schema.Version, n *schema.Node) site {
	return site{version: v, node: n, limits: n.Limits, holder: n}
}

// sitesOf returns the sites of every schema of the pass.
func sitesOf(p *pass.Pass) []site {
	return pass.Memo(p, "sites", func() []site {
		var sites []site
		for v, n := range p.Nodes() {
			if n.ValueValidation != nil {
				sites = ownSite(v, n).appendWithBranches(sites)
			}
		}
		return sites
	})
}

func (s site) appendWithBranches(sites []site) []site {
	sites = append(sites, s)
	sites = s.appendJunctor(sites, "allOf", s.limits.AllOf)
	s.alternative = true
	sites = s.appendJunctor(sites, "anyOf", s.limits.AnyOf)
	return s.appendJunctor(sites, "oneOf", s.limits.OneOf)
}

func (s site) appendJunctor(sites []site, keyword string, branches []structuralschema.NestedValueValidation) []site {
	for i := range branches {
		sites = s.appendBranch(sites, &branches[i], s.node, s.below.Key(keyword).Index(i))
	}
	return sites
}

// appendBranch adds the sites of a branch that speaks of n, and those for the fields below n.
func (s site) appendBranch(sites []site, branch *structuralschema.NestedValueValidation, n *schema.Node, below fieldpath.Pointer) []site {
	if n == nil {
		return sites
	}
	s.node, s.limits, s.below = n, &branch.ValueValidation, below
	sites = s.appendWithBranches(sites)
	if branch.Items != nil {
		sites = s.appendBranch(sites, branch.Items, n.Item, below.Key("items"))
	}
	for _, name := range slices.Sorted(maps.Keys(branch.Properties)) {
		property := branch.Properties[name]
		sites = s.appendBranch(sites, &property, n.Property(name), below.Key("properties", name))
	}
	return sites
}

// report adds a finding about one keyword of the site.
func (s site) report(p *pass.Pass, keyword, format string, args ...any) *check.Finding {
	f := p.ReportField(s.version, s.node, "", format, args...)
	f.At = s.version.NodeAt(s.holder).Key(s.below...).Key(keyword)
	return f
}

// refusalOf expects a value of n to break its own limits, or the allOf, anyOf or oneOf of a field above it.
func refusalOf(n *schema.Node) sample.Expectation {
	return func(broken *schema.Violation) bool {
		return broken.Node.Within(n) || n.Within(broken.Node) && isJunctor(broken.Keyword)
	}
}

func isJunctor(keyword string) bool {
	return keyword == "allOf" || keyword == "anyOf" || keyword == "oneOf"
}

// holdsStrings reports whether a value of n can be a string.
func holdsStrings(n *schema.Node) bool { return n.Type == "string" || n.Type == "" }

// showAccepted gives a finding a valid witness in which n has the value.
func showAccepted(p *pass.Pass, f *check.Finding, v *schema.Version, n *schema.Node, value string) bool {
	return n.Allows(value) && p.Builder(v).ShowValue(f, sample.Plan{{Node: n, Op: sample.Set, Value: value}}, n, v)
}
