package validation

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var unknownFormat = &pass.Check{
	Name:     "schema-unknown-format",
	Severity: check.Warning,
	Summary:  "A string has a format that the API server does not know.",
	Explanation: "The format is ignored and any string is stored. It is a note where a pattern, an enum or a rule " +
		"checks the field anyway. Formats that name an encoding, such as int64 and binary, are not reported.",
	Example: `target: {type: string, format: url}`,
	Remedy:  "Use a known format, such as uri, hostname, ipv4 or date-time, or a pattern.",
	Run: func(p *pass.Pass) {
		for _, s := range sitesOf(p) {
			format := s.limits.Format
			if s.node.Type != "string" || format == "" || p.CRD.Release.KnowsFormat("string", format) || namesAnEncoding(format) {
				continue
			}
			f := s.report(p, "format", "the format %q checks nothing: Kubernetes %s does not know it", text.Shorten(format), p.CRD.Release)
			f.SetCause(format)
			f.Help = "use a known format, such as uri, hostname, ipv4 or date-time, or a pattern"
			if schema.NewestRelease.KnowsFormat("string", format) {
				f.Help = "use a pattern until the cluster is newer"
			}
			if !showAccepted(p, f, s.version, s.node, notOfFormat(format)) {
				f.Severity = check.Note
			}
		}
	},
}

// encodings are the formats of OpenAPI and its generators that say how a client decodes a string.
var encodings = []string{
	"binary", "decimal", "double", "float", "int-or-string", "string",
	"int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64",
}

func namesAnEncoding(format string) bool { return slices.Contains(encodings, format) }

func notOfFormat(format string) string { return "not a " + format + "!" }
