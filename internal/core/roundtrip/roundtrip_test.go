package roundtrip_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/internal/core/roundtrip"
	"github.com/crdguard/crdguard/test/fixture"
	"github.com/crdguard/crdguard/test/seeded"
)

const properties = `
size: {type: integer}
paused: {type: boolean}
args: {type: array, items: {type: string}}
limits: {type: object, additionalProperties: {type: string}}
free: {type: object, x-kubernetes-preserve-unknown-fields: true}
tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
peers: {type: array, x-kubernetes-list-type: set, items: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: integer}}}
ports:
  type: array
  x-kubernetes-list-type: map
  x-kubernetes-list-map-keys: [name]
  items: {type: object, required: [name], properties: {name: {type: string}, port: {type: integer}}}
`

func TestCompare(t *testing.T) {
	root := fixture.Schema(t, fixture.Fragment(t, properties)).Storage().Root()
	kinds := map[roundtrip.Kind]string{
		roundtrip.Lost: "lost", roundtrip.Changed: "changed", roundtrip.Added: "added",
		roundtrip.EmptyDropped: "empty", roundtrip.Reordered: "reordered",
	}
	for _, row := range []struct{ sent, returned, want string }{
		{`spec: {size: 1}`, `spec: {size: 1.0}`, ""},
		{`spec: {size: 1, paused: false}`, `spec: {size: 2}`, "lost spec.paused, changed spec.size"},
		{`spec: {size: 1}`, `spec: {size: null, paused: true}`, "added spec.paused, lost spec.size"},
		{`spec: {args: [], free: {a: {b: null}}}`, `spec: {}`, "empty spec.args, empty spec.free"},
		{`spec: {args: [a, b]}`, `spec: {args: [b, a]}`, "changed spec.args.*, changed spec.args.*"},
		{`spec: {limits: {cpu: "1", memory: 1Gi}}`, `spec: {limits: {cpu: "1"}}`, "lost spec.limits.*"},
		{`spec: {free: {a: {b: 1}}}`, `spec: {free: {a: {}}}`, "lost spec.free.a.b"},
		{`spec: {tags: [a, b]}`, `spec: {tags: [b, a]}`, "reordered spec.tags"},
		{`spec: {tags: [a, a]}`, `spec: {tags: [a, c]}`, "lost spec.tags.*, added spec.tags.*"},
		{`spec: {peers: [{a: 1}]}`, `spec: {peers: [{a: 1, b: 2}]}`, "added spec.peers.*.*"},
		{`spec: {ports: [{port: 1}, {name: a, port: 2}]}`, `spec: {ports: [{name: a, port: 1}, {name: a, port: 2}]}`, "added spec.ports.*.name"},
		{`spec: {tags: [a]}`, `spec: {}`, "lost spec.tags"},
		{
			`spec: {ports: [{name: a, port: 1}, {name: b, port: 2}], size: 1}`, `spec: {ports: [{name: b}, {name: a, port: 1}]}`,
			"lost spec.ports.*.port, reordered spec.ports, lost spec.size",
		},
		{`metadata: {resourceVersion: "1", generation: 1, managedFields: [{}]}`, `metadata: {resourceVersion: "2", generation: 2}`, ""},
		{`metadata: {labels: {a: b}}`, `metadata: {annotations: {c: d}}`, "added metadata.annotations, lost metadata.labels"},
	} {
		var found []string
		for _, d := range roundtrip.Compare(root, fixture.Parse(t, row.sent), fixture.Parse(t, row.returned)) {
			found = append(found, fmt.Sprintf("%s %s", kinds[d.Kind], d.Field))
		}
		if got := strings.Join(found, ", "); got != row.want {
			t.Errorf("%s came back as %s:\ngot  %q\nwant %q", row.sent, row.returned, got, row.want)
		}
	}
}

func TestOnlyAMissingItemOfASetIsALoss(t *testing.T) {
	root := fixture.Schema(t, fixture.Fragment(t, properties)).Storage().Root()
	seeded.Check(t, func(t *rapid.T) {
		var tags []any
		for _, tag := range rapid.SliceOfN(rapid.StringMatching(`[a-c]{0,2}`), 1, 8).Draw(t, "tags") {
			tags = append(tags, tag)
		}
		kept := rapid.IntRange(0, len(tags)).Draw(t, "kept")
		returned := rapid.Permutation(tags).Draw(t, "order")[:kept]
		lost := roundtrip.LostFields(root, fixture.Widget("a", map[string]any{"tags": tags}), fixture.Widget("a", map[string]any{"tags": returned}))
		if (len(lost) > 0) != (kept < len(tags)) {
			t.Fatalf("%v came back as %v, and the lost fields are %v", tags, returned, lost)
		}
	})
}
