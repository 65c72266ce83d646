package defaulting

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// skippedByNull finds defaults on nullable fields.
var skippedByNull = &pass.Check{
	Name:     "default-skipped-by-null",
	Severity: check.Note,
	Summary:  "A nullable field keeps an explicit null and does not get its default.",
	Explanation: "Client-side apply leaves nulls out and other clients send them, so the same manifest is stored " +
		"with the default by one and with null by another.",
	Example: `ttl: {type: integer, nullable: true, default: 60}`,
	Remedy:  "Drop nullable, unless null has a meaning of its own.",
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if !n.Nullable || !n.HasDefault() || n.Step == schema.Root {
				continue
			}
			f := p.ReportField(v, n, "nullable", "an explicit null is stored as null, and not as the default %s", text.Show(n.Default.Object))
			f.Help = "drop nullable, unless null has a meaning of its own"
			if b := p.Builder(v); b.Wants(f) {
				b.ShowValue(f, sample.Plan{{Node: n, Op: sample.Set}}, n, v)
			}
		}
	},
}
