package pruning

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

var emptyObject = &pass.Check{
	Name:     "pruning-empty-object",
	Severity: check.Note,
	Summary:  "An object declares no properties and keeps no unknown ones.",
	Explanation: "Whatever is written into it is pruned, and it is stored as {}. That is right for a marker, and " +
		"wrong for free-form content.",
	Example: `values: {type: object}`,
	Remedy:  "For free-form content, set x-kubernetes-preserve-unknown-fields: true.",
	Run: func(p *pass.Pass) {
		for v, n := range p.Nodes() {
			if !holdsNothing(n) || isTemplateMetadata(n) || preserverOf(n) != nil || isGuardedStatus(v, n) {
				continue
			}
			f := p.ReportField(v, n, "", "%s is always stored as {}: it declares no properties", n.Label())
			f.Help = "if it is meant for free-form content, set x-kubernetes-preserve-unknown-fields: true"
			if b := p.Builder(v); b.Wants(f) {
				showDropped(b, f, n, unknownKey, "a")
			}
		}
	},
}

const unknownKey = "undeclared"

func holdsNothing(n *schema.Node) bool {
	_, most := n.SizeRange()
	return len(n.Children) == 0 && n.Closed() && !n.IsResource() && most > 0
}

// showDropped proves that a key written into n is not stored. A finding that it cannot prove becomes a note.
func showDropped(b *pass.Builder, f *check.Finding, n *schema.Node, key string, value any, below ...string) {
	if !b.ShowLoss(f, sample.Plan{{Node: n, Op: sample.AddKey, Key: key, Value: value}}, n, append([]string{key}, below...)...) {
		f.Severity = check.Note
	}
}
