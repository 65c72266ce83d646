package pruning

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var preservationStopsShort = &pass.Check{
	Name:     "pruning-preservation-stops-short",
	Severity: check.Warning,
	Summary:  "A field that is meant to keep any content loses what is nested in it.",
	Explanation: "additionalProperties: true keeps keys, and prunes everything inside their values. " +
		"x-kubernetes-preserve-unknown-fields does not reach a property or map value that has a schema of its own.",
	Example: `config: {type: object, additionalProperties: true}`,
	Remedy:  "Set x-kubernetes-preserve-unknown-fields: true on the innermost schema, and drop additionalProperties: true.",
	Propose: proposePreserving,
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			allowsAnyKey := n.AdditionalProperties != nil && n.AdditionalProperties.Bool && n.MapValue == nil
			if allowsAnyKey && !n.InObjectMeta() && !p.CRD.Definition.Spec.PreserveUnknownFields {
				f := p.ReportField(v, n, "additionalProperties", "objects inside %s are stored as {}: additionalProperties: true keeps only keys and plain values", n.Label())
				f.SetCause("additionalProperties")
				f.Help = "replace additionalProperties: true with x-kubernetes-preserve-unknown-fields: true"
				showDropped(p.Builder(v), f, n, unknownKey, map[string]any{"size": int64(1)}, "size")
			}
			if preserver := preserverOf(n); preserver != nil && !isTemplateMetadata(n) && !isGuardedStatus(v, n) {
				f := p.ReportField(v, n, "", "unknown fields in %s are dropped, although %s preserves them", n.Field(), preserver.Label())
				f.Note = "pruning starts again at each field that has a schema of its own"
				f.Help = "set x-kubernetes-preserve-unknown-fields: true here too"
				showDropped(p.Builder(v), f, n, unknownKey, "a")
			}
		}
	},
}

// preserverOf returns the field whose x-kubernetes-preserve-unknown-fields seems to cover n and does not:
// a map, on which it does nothing at all, or an object above a property that can hold nothing.
func preserverOf(n *schema.Node) *schema.Node {
	if n.Step == schema.Root || !n.Closed() {
		return nil
	}
	entry := n.Nearest(func(m *schema.Node) bool { return m.Step != schema.Item })
	if entry.Step != schema.Root && entry.Parent.KeepsUnknown() && (entry.Step == schema.MapValue || holdsNothing(n)) {
		return entry.Parent
	}
	return nil
}
