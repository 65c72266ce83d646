package defaulting

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// metadataFieldImpossible finds declared fields that metadata coercion drops or refuses.
var metadataFieldImpossible = &pass.Check{
	Name:     "metadata-field-impossible",
	Severity: check.Error,
	Summary:  "The metadata of an embedded resource declares a field that ObjectMeta lacks, or gives it another type.",
	Explanation: "The API server passes that metadata through its ObjectMeta type whatever the schema says. A field that " +
		"ObjectMeta lacks is dropped. One of another type is refused either by the schema or by ObjectMeta.",
	Example: `resource:
  type: object
  x-kubernetes-embedded-resource: true
  properties:
    metadata:
      type: object
      properties:
        tier: {type: string}`,
	Remedy: "Move the field out of metadata, give it ObjectMeta's type, or drop x-kubernetes-embedded-resource.",
	Run:    findImpossibleMetadata,
}

// probes holds a shallow value of each type. The string is a time, which every string field of ObjectMeta can decode.
var probes = map[string]any{
	"string": "2020-01-01T00:00:00Z", "integer": int64(1), "number": int64(1), "boolean": true,
	"object": map[string]any{}, "array": []any{},
}

func findImpossibleMetadata(p *pass.Pass) {
	var faulty []*schema.Node
	for v, n := range p.Nodes() {
		if !v.HasEmbedded() || carrier(n) == n || !n.InObjectMeta() || slices.ContainsFunc(faulty, n.Within) {
			continue
		}
		// additionalProperties there stands for the fields that metadata does have.
		if entry := n.Nearest(func(m *schema.Node) bool { return m.Parent != nil && m.Parent.IsObjectMeta() }); entry != nil && entry.Step == schema.MapValue {
			continue
		}
		holder, b := carrier(n), p.Builder(v)
		probe, typed := probes[n.Type]
		if !typed {
			probe = probes["string"]
		}
		unknown, malformed := holder.Prune(inResource(n, probe))
		switch {
		case len(unknown) > 0:
			f := p.ReportField(v, n, "", "%s can never be stored: an embedded resource's metadata has no such field", n.Field())
			f.Note = "the API server drops the field, and refuses the object under strict validation"
			f.Help = "move the field out of metadata, or drop x-kubernetes-embedded-resource from " + holder.Field()
			b.ShowLoss(f, sample.Plan{{Node: n}}, n)
		case malformed != nil && typed:
			f := p.ReportField(v, n, "type", "%s can never be set: in an object's metadata it is not of type %s", n.Field(), n.Type)
			f.Note = "the schema refuses every other type, and metadata coercion refuses this one"
			f.Help = "give the field the type that it has in ObjectMeta; labels and annotations are maps of strings"
			b.ShowRefusal(f, sample.Plan{{Node: n}}, sample.Within(holder))
		default:
			continue
		}
		faulty = append(faulty, n)
	}
}
