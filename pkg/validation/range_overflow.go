package validation

import (
	"fmt"
	"math"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var rangeOverflow = &pass.Check{
	Name:     "schema-bound-out-of-range",
	Severity: check.Error,
	Summary:  "A bound does not fit the field's type and format, such as a maximum above 2147483647 on an int32.",
	Explanation: "From Kubernetes " + schema.NumberRanges.Since().String() + " on, the API server refuses every value of such a field. " +
		"On an earlier release it is a warning, unless that refuses them too.",
	Example: `asn: {type: integer, format: int32, maximum: 4294967295}`,
	Remedy:  "Use a wider format, or a bound that fits.",
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			keyword, bound := n.BoundOutOfRange()
			if keyword == "" {
				continue
			}
			kind := n.Type
			if n.Limits.Format != "" && schema.NewestRelease.KnowsFormat(n.Type, n.Limits.Format) {
				kind = n.Limits.Format
			}
			f := p.ReportField(v, n, keyword, "the %s %s does not fit the type %s", keyword, text.Show(bound), kind)
			f.Note = fmt.Sprintf("from Kubernetes %s on, the API server refuses every value of the field", schema.NumberRanges.Since())
			f.Help = "use a bound that fits"
			f.SetCause(keyword, bound)
			f.Confined = p.Confined(v, n)
			if math.Abs(bound) >= math.MaxInt64 && n.Type == "integer" {
				f.Note, f.Help = "the API server reads a bound as a float, which rounds this one past 64 bits, and then refuses every value", "drop the bound"
			}
			if n.Limits.Format == "int32" && bound == math.Trunc(bound) && math.Abs(bound) < math.MaxInt64 {
				f.Help = "use format: int64, or a bound that fits"
			}
			b := p.Builder(v)
			if n.Allows(b.Minimal(n)) {
				f.Severity = check.Warning
			} else if b.ShowRefusal(f, sample.Plan{{Node: n}}, sample.Within(n)) {
				f.Claim.Error = n.Name
			}
		}
	},
}
