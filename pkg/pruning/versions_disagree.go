package pruning

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var versionsDisagree = &pass.Check{
	Name:     "pruning-versions-disagree",
	Severity: check.Warning,
	Summary:  "Served versions have different fields, and there is no conversion webhook.",
	Explanation: "Without a webhook, conversion only changes apiVersion and prunes. A field that the storage version " +
		"lacks is lost at once. One that another version lacks is erased when a client of that version writes the " +
		"object back. One whose type differs reaches clients with the wrong type.",
	Example: `versions:
- name: v1
  served: true
  storage: true
  schema:
    openAPIV3Schema: {type: object, properties: {size: {type: integer}}}
- name: v1beta1
  served: true
  storage: false
  schema:
    openAPIV3Schema: {type: object, properties: {size: {type: integer}, zone: {type: string}}}`,
	Remedy: "Declare the same fields in every served version, add a conversion webhook, or stop serving the old version.",
	Run:    findDisagreement,
}

// gap is a field of one version that another cannot hold.
type gap struct {
	has, lacks *schema.Version
	node       *schema.Node
	// unknownOnly is set if the other version has the field, and drops the unknown content that this one keeps.
	unknownOnly bool
}

func findDisagreement(p *pass.Pass) {
	storage := p.CRD.Storage()
	if storage == nil || !storage.Structural() || p.CRD.ConvertsByWebhook() {
		return
	}
	var gaps []gap
	var parts []string
	for _, v := range p.Served() {
		if v.SharesSchema(storage) {
			continue
		}
		for _, pair := range [][2]*schema.Version{{v, storage}, {storage, v}} {
			found := gapsBelow(gap{has: pair[0], lacks: pair[1], node: pair[0].Root()}, pair[1].Root())
			if len(found) == 0 {
				continue
			}
			var fields []string
			for _, g := range found {
				fields = append(fields, g.node.Label())
			}
			gaps = append(gaps, found...)
			parts = append(parts, fmt.Sprintf("%s cannot hold %s of %s", pair[1].Name, text.List(fields), pair[0].Name))
		}
	}
	if len(gaps) > 0 {
		reportGaps(p, gaps, strings.Join(parts, "; "))
	}
}

func reportGaps(p *pass.Pass, gaps []gap, message string) {
	f := p.ReportField(gaps[0].has, gaps[0].node, "", "%s", message)
	var lost []any
	for _, g := range gaps {
		lost = append(lost, g.node.Steps())
	}
	f.SetCause(lost...)
	f.Note = "with no conversion webhook, a field is lost if the storage version lacks it, or if a client writes the object back through a version that does"
	f.Help = "declare the same fields in every served version, add a conversion webhook, or stop serving the old version"
	// One cause covers all the fields, so a few tries at a witness are enough.
	const tries = 8
	for _, g := range gaps[:min(tries, len(gaps))] {
		if showGap(p, f, g) {
			f.Version, f.At = g.has.Name, g.has.NodeAt(g.node)
			f.SetField(g.node.Steps())
			return
		}
	}
	f.Severity = check.Note
}

func showGap(p *pass.Pass, f *check.Finding, g gap) bool {
	if !g.has.Served {
		return false
	}
	if !g.lacks.Served {
		// Nothing can be read through this storage version. What it drops is missing through the writer's version too.
		g.lacks = g.has
	}
	b := p.Builder(g.has)
	if g.unknownOnly {
		return b.ShowLossThrough(f, sample.Plan{{Node: g.node, Op: sample.AddKey, Key: unknownKey}}, g.lacks, g.node, unknownKey)
	}
	plan := sample.Plan{{Node: g.node}}
	if g.lacks.Root().Counterpart(g.node) != nil && g.has != g.lacks {
		if g.node.XIntOrString && canBe(g.lacks.Root().Counterpart(g.node), "string") {
			plan = sample.Plan{{Node: g.node, Op: sample.Set, Value: b.Number(g.node)}}
		}
		return b.ShowValue(f, plan, g.node, g.lacks)
	}
	return b.ShowLossThrough(f, plan, g.lacks, g.node)
}

// gapsBelow returns the gaps at and below g.node, whose counterpart in the other version is twin.
func gapsBelow(g gap, twin *schema.Node) []gap {
	n := g.node
	if n.IsObjectMeta() && twin.IsObjectMeta() {
		return nil
	}
	if n.Type != "" && !canBe(twin, n.Type) || n.XIntOrString && twin.Type != "" {
		return []gap{g}
	}
	var gaps []gap
	// An old version is often left without a schema, and then loses only what the storage version does not declare.
	defersToStorage := g.lacks.Storage && len(twin.Children) > 0
	if n.Type != "array" && n.KeepsUnknown() && n.MapValue == nil && twin.Closed() && !defersToStorage {
		gaps = append(gaps, gap{has: g.has, lacks: g.lacks, node: n, unknownOnly: true})
	}
	fields := slices.Clip(n.Children)
	if element := n.Element(); element != nil {
		fields = append(fields, element)
	}
	for _, below := range fields {
		other := twin.Element()
		if below.Step == schema.Property {
			other = twin.Key(below.Name)
		}
		next := gap{has: g.has, lacks: g.lacks, node: below}
		if other != nil {
			gaps = append(gaps, gapsBelow(next, other)...)
		} else if twin.Closed() {
			gaps = append(gaps, next)
		}
	}
	return gaps
}
