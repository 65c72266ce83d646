package defaulting

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// Pruned finds defaults with fields that the schema does not declare.
var Pruned = &pass.Check{
	Name:     "default-pruned",
	Severity: check.Error,
	Summary:  "A default holds a field that its schema does not declare.",
	Explanation: "The API server refuses such a default, except under additionalProperties. There it stores objects " +
		"without the field, and does not warn even under strict validation.",
	Example: `routes:
  type: object
  additionalProperties:
    type: object
    properties:
      timeout:
        type: object
        default: {secs: 30}
        properties:
          seconds: {type: integer}`,
	Remedy: "Correct the field's name in the default, or declare the field.",
	Run: func(p *pass.Pass) {
		findDropped(p, false, func(f *check.Finding) {
			f.Note = "the API server does not check defaults under additionalProperties, and stores objects without the field"
			f.Help = "correct the name in the default, or declare the field"
		})
	},
}

// findDropped reports the defaults that lose a part to metadata coercion, or else to pruning.
func findDropped(p *pass.Pass, byCoercion bool, complete func(*check.Finding)) {
	for v, n := range p.Nodes() {
		if !n.HasDefault() || n.Step == schema.Root {
			continue
		}
		// Outside a map the API server refuses a default that pruning changes.
		if byCoercion && !v.HasEmbedded() || !byCoercion && !n.InMap() {
			continue
		}
		holder := carrier(n)
		for _, at := range droppedFrom(n) {
			owner, rest := holder.Follow(at)
			// A declared field that metadata cannot hold is metadataFieldImpossible's to report.
			if owner.InObjectMeta() != byCoercion || len(rest) == 0 {
				continue
			}
			key := at[len(at)-1]
			shown := text.ShortenAt(text.ShowWhole(n.Default.Object), text.ShowWhole(key)+":")
			f := p.ReportField(v, n, "default", "%s in the default %s is never stored", key, shown)
			f.SetCause(key)
			complete(f)
			p.Builder(v).ShowLoss(f, relyOn(n), holder, at...)
			break
		}
	}
}
