package defaulting

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// Invalid finds defaults that their own schema refuses.
var Invalid = &pass.Check{
	Name:     "default-invalid",
	Severity: check.Error,
	Summary:  "A default breaks its own schema.",
	Explanation: "Every object that relies on the default is refused. The API server checks a default only as it is written, " +
		"and never under additionalProperties. This check also fills in the defaults below it, list keys included, " +
		"validates the metadata of embedded resources, and applies what the allOf of a field above says about it.",
	Example: `queues:
  type: object
  additionalProperties:
    type: object
    properties:
      workers: {type: integer, minimum: 1, default: 0}`,
	Remedy: "Change the default, or the constraint that it breaks.",
	Run:    findInvalid,
}

func findInvalid(p *pass.Pass) {
	rules := defaultRunner{pass: p}
	for _, v := range p.Schemas() {
		var faulty []*schema.Node
		isReported := func(broken schema.Violation) bool { return slices.ContainsFunc(faulty, broken.Node.Within) }
		// Children come first, so that a default is not blamed for one that is filled into it.
		for _, n := range slices.Backward(v.Root().Walk()) {
			if !n.HasDefault() || n.Step == schema.Root {
				continue
			}
			value := n.WithDefaults(n.Default.Object)
			violations := slices.DeleteFunc(violationsOfDefault(&rules, v, n, value), isReported)
			if len(violations) > 0 {
				faulty = append(faulty, n)
				// Elsewhere the API server refuses the CRD, and package validation reports that.
				if n.InMap() || len(asWritten(n)) == 0 {
					reportInvalid(p, v, n, &violations[0])
				}
				continue
			}
			keyword := n.BrokenFromAbove(value)
			if keyword != "" && !slices.ContainsFunc(faulty, func(below *schema.Node) bool { return below.Within(n) }) {
				faulty = append(faulty, n)
				reportBrokenFromAbove(p, v, n, keyword)
			}
		}
	}
}

func reportInvalid(p *pass.Pass, v *schema.Version, n *schema.Node, broken *schema.Violation) {
	message, help := describe(n, broken)
	f := p.ReportField(v, n, "default", "%s", message)
	f.SetCause(n.Default.Object)
	f.Help = help
	f.Note = "the API server does not check defaults under additionalProperties, and refuses each object that relies on this one"
	if !n.InMap() {
		f.Message += " once the defaults below it are filled in"
		f.Note = "the API server checks a default only as it is written, and refuses each object that relies on this one"
	}
	p.Builder(v).ShowRefusal(f, relyOn(n), sample.Within(carrier(n)))
}

func reportBrokenFromAbove(p *pass.Pass, v *schema.Version, n *schema.Node, keyword string) {
	what := "the " + keyword
	if keyword == "allOf" {
		what = "a constraint"
	}
	f := p.ReportField(v, n, "default", "the default %s breaks %s that an allOf above the field sets", text.Show(n.Default.Object), what)
	f.SetCause(n.Default.Object)
	f.Note = "the API server checks a default against its own schema alone, and refuses each object that relies on this one"
	f.Help = "change the default, or the constraint that it breaks"
	p.Builder(v).ShowRefusal(f, relyOn(n), func(broken *schema.Violation) bool { return broken.Keyword == "allOf" && n.Within(broken.Node) })
}

// violationsOfDefault returns what a default breaks in an object, where it has become value.
func violationsOfDefault(rules *defaultRunner, v *schema.Version, n *schema.Node, value any) []schema.Violation {
	violations := n.Violations(value)
	if len(violations) == 0 {
		violations = rules.run(v, n, value)
	}
	if len(violations) == 0 {
		violations = metadataViolations(n)
	}
	return violations
}

// asWritten returns what the API server objects to in a default that it looks at.
func asWritten(n *schema.Node) []schema.Violation {
	if violations := n.Violations(n.Default.Object); len(violations) > 0 {
		// Its check of defaults passes over list types.
		return slices.DeleteFunc(violations, func(v schema.Violation) bool { return v.Keyword == schema.ListTypeKeyword })
	}
	return append(new(celrule.Runner).Run(n, n.Default.Object, nil), metadataViolations(n)...)
}

func metadataViolations(n *schema.Node) []schema.Violation {
	holder := carrier(n)
	if holder == n {
		return nil
	}
	return slices.DeleteFunc(holder.Violations(inResource(n, n.Default.Object)), func(v schema.Violation) bool {
		return v.Keyword != schema.EmbeddedKeyword
	})
}

// ExplainRefusal puts into plain words why the API server refuses a default. It fails if the reason is not a constraint.
func ExplainRefusal(n *schema.Node) (message, help string, ok bool) {
	if !n.HasDefault() {
		return "", "", false
	}
	violations := asWritten(n)
	if len(violations) == 0 {
		return "", "", false
	}
	message, help = describe(n, &violations[0])
	return message, help, true
}

func describe(n *schema.Node, broken *schema.Violation) (message, help string) {
	subject := "the default " + text.Show(n.Default.Object)
	if broken.Keyword == schema.EmbeddedKeyword {
		return fmt.Sprintf("%s makes an invalid embedded resource: %s", subject, text.Shorten(broken.Err.Error())),
			"use a default that is valid for a Kubernetes object"
	}
	if len(broken.At) > 0 {
		subject = partOfDefault(n, broken.At)
	}
	limits := broken.Node.Limits
	switch child := broken.Node.Property(broken.Key); {
	case broken.Keyword == "required" && child != nil && child.HasDefault():
		help = fmt.Sprintf("take %s out of required, since its own default fills it, or write it into this default", broken.Key)
	case broken.Keyword == "required":
		help = fmt.Sprintf("add %s to the default", broken.Key)
	case broken.Keyword == "minimum" && !limits.ExclusiveMinimum:
		help = fmt.Sprintf("use a default of %s or more", text.Show(limits.Minimum))
	case broken.Keyword == "maximum" && !limits.ExclusiveMaximum:
		help = fmt.Sprintf("use a default of %s or less", text.Show(limits.Maximum))
	case broken.Keyword == "enum":
		help = "use one of " + text.Show(schema.EnumValues(limits.Enum))
	case broken.Keyword == "type" && broken.Node.Type == "string":
		help = "quote the default, so that YAML reads it as a string"
	case broken.Keyword == schema.ListTypeKeyword:
		help = "give each entry of the default a key of its own; a key that is left out takes its default"
	default:
		help = "change the default, or the constraint that it breaks"
	}
	if broken.Err != nil {
		return fmt.Sprintf("%s %s (%s)", subject, broken.Reason(), text.Shorten(broken.Err.Error())), help
	}
	if broken.Rule != nil {
		value, _ := broken.At.Get(n.WithDefaults(n.Default.Object))
		excerpt := celsyntax.Analyze(broken.Rule, celrule.Test(broken.Rule)).ExcerptBrokenBy(value)
		return fmt.Sprintf("%s breaks the rule `%s`", subject, excerpt), help
	}
	return subject + " " + broken.Reason(), help
}

// partOfDefault names a place in a default. Of a long default it shows only the value at that place.
func partOfDefault(n *schema.Node, at fieldpath.Pointer) string {
	whole := text.ShowWhole(n.Default.Object)
	part, found := at.Get(n.WithDefaults(n.Default.Object))
	if !found || text.Shorten(whole) == whole {
		return fmt.Sprintf("%s in the default %s", at, text.Shorten(whole))
	}
	return fmt.Sprintf("the default's %s, which is %s,", at, text.Show(part))
}

// relyOn plans an object in which the node's default is applied.
func relyOn(n *schema.Node) sample.Plan {
	if n.Step != schema.Property {
		// Only an explicit null takes the default of a list's item or a map's value.
		return sample.Plan{{Node: n, Op: sample.Set}}
	}
	return sample.Plan{{Node: n.Parent}, {Node: n.Parent, Op: sample.DropKey, Key: n.Name}}
}
