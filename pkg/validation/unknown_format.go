package validation

import (
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

// UnknownFormat finds string formats that validate nothing.
var UnknownFormat = &check.Check{
	Name:     "schema-unknown-format",
	Severity: check.Warning,
	Summary:  "A string has a format that the API server does not know.",
	Explanation: "The format is ignored and any string is stored. It is a note where a pattern, an enum or a rule " +
		"checks the field anyway.",
	Example: `target: {type: string, format: url}`,
	Remedy:  "Use a known format, such as uri, hostname, ipv4 or date-time, or a pattern.",
	Run: func(p *check.Pass) {
		for v, n := range p.Nodes() {
			format := n.Limits.Format
			if n.Type != "string" || format == "" || p.CRD.Release.KnowsFormat("string", format) {
				continue
			}
			f := p.ReportField(v, n, "format", "the format %q checks nothing: Kubernetes %s does not know it", format, p.CRD.Release)
			f.Cause, f.Help = format, "use a known format, such as uri, hostname, ipv4 or date-time, or a pattern"
			if crd.NewestRelease.KnowsFormat("string", format) {
				f.Help = "use a pattern until the cluster is newer"
			}
			if !witness.For(p, v).ShowValue(f, witness.Plan{{Node: n, Op: witness.Set, Value: "not a " + format + "!"}}, n, v) {
				f.Severity = check.Note
			}
		}
	},
}
