package validation

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// UnknownFormat finds string formats that validate nothing.
var UnknownFormat = &pass.Check{
	Name:     "schema-unknown-format",
	Severity: check.Warning,
	Summary:  "A string has a format that the API server does not know.",
	Explanation: "The format is ignored and any string is stored. It is a note where a pattern, an enum or a rule " +
		"checks the field anyway.",
	Example: `target: {type: string, format: url}`,
	Remedy:  "Use a known format, such as uri, hostname, ipv4 or date-time, or a pattern.",
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			format := n.Limits.Format
			if n.Type != "string" || format == "" || p.CRD.Release.KnowsFormat("string", format) {
				continue
			}
			f := p.ReportField(v, n, "format", "the format %q checks nothing: Kubernetes %s does not know it", format, p.CRD.Release)
			f.SetCause(format)
			f.Help = "use a known format, such as uri, hostname, ipv4 or date-time, or a pattern"
			if schema.NewestRelease.KnowsFormat("string", format) {
				f.Help = "use a pattern until the cluster is newer"
			}
			if !p.Builder(v).ShowValue(f, sample.Plan{{Node: n, Op: sample.Set, Value: "not a " + format + "!"}}, n, v) {
				f.Severity = check.Note
			}
		}
	},
}
