package sample_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/test/fixture"
)

// reach builds an object with the field, and fails the test if the write path does not take what was built.
func reach(t *testing.T, b *sample.Builder, v *schema.Version, n *schema.Node) bool {
	t.Helper()
	object, _, ok := b.Find(sample.Plan{{Node: n}}, nil)
	if !ok {
		return false
	}
	if _, found := sample.Locate(object, n).Get(object); !found {
		t.Errorf("%s is not in %s", n.Field(), text.ShowWhole(object))
	}
	outcome := apiserver.Server{CRD: v.CRD}.Create(t.Context(), runtime.DeepCopyJSON(object))
	if outcome.Refused() || len(outcome.Pruned) > 0 {
		t.Errorf("%s is refused: %v %v", text.ShowWhole(object), outcome.Errors, outcome.Pruned)
	}
	return true
}

func TestEveryFieldOfAHardSchemaIsReached(t *testing.T) {
	v := fixture.Schema(t, fixture.Fragment(t, `
type: object
required: [id, ratio, hosts, labels, address]
properties:
  id: {type: string, minLength: 12, maxLength: 14, pattern: '^[A-Z]{2}-\d+$', allOf: [{pattern: '7$'}]}
  ratio: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: true}
  step: {type: integer, minimum: 11, multipleOf: 5}
  hosts: {type: array, minItems: 3, x-kubernetes-list-type: set, items: {type: string, format: hostname}}
  address: {type: string, anyOf: [{format: ipv4}, {format: ipv6}]}
  labels:
    type: object
    minProperties: 1
    additionalProperties: {type: string, enum: [x, z]}
    x-kubernetes-validations: [{rule: "self.all(k, k.startsWith('team/'))"}]
  timeout: {type: string, x-kubernetes-validations: [{rule: "duration(self) >= duration('1m')"}]}
  low: {type: integer, minimum: 50}
  high: {type: integer}
  kind: {type: string, enum: [None, File, Web]}
  file: {type: object, minProperties: 1, properties: {path: {type: string}}}
  web: {type: object, properties: {url: {type: string, x-kubernetes-validations: [{rule: isURL(self)}]}}}
  pod: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
x-kubernetes-validations:
- rule: "!has(self.low) || has(self.high) && self.low < self.high"
- rule: "has(self.file) == (has(self.kind) && self.kind == 'File')"
- rule: "has(self.kind) && self.kind == 'Web' ? has(self.web) : !has(self.web)"
- rule: "[has(self.step), has(self.timeout)].filter(x, x).size() == 1"
`)).Versions[0]
	b := sample.New(v)
	for _, n := range v.Root().Walk() {
		if !reach(t, b, v, n) {
			t.Errorf("%s was not reached", n.Field())
		}
	}
}

func TestNearlyEveryFieldOfTheCorpusIsReached(t *testing.T) {
	reached, all := 0, 0
	for _, manifest := range fixture.Corpus(t, "crds") {
		v := fixture.Schema(t, manifest).Served()[0]
		b, missed := sample.New(v), (*schema.Node)(nil)
		for _, n := range v.Root().Walk() {
			// A leaf is no harder than its parent, unless something constrains it.
			if len(n.Walk()) == 1 && !n.Parent.RunsRules() && n.Limits.Pattern == "" {
				continue
			}
			if all++; reach(t, b, v, n) {
				reached++
			} else if missed == nil || !n.Within(missed) {
				missed = n
				t.Logf("not reached: %s %s", v.CRD.Name(), n.Field())
			}
		}
	}
	if t.Logf("reached %d of %d fields", reached, all); reached*100 < all*99 {
		t.Error("want 99 in 100")
	}
}

func TestVastLowerBoundsStopAtTheLimitOfWork(t *testing.T) {
	list := map[string]any{"type": "string"}
	for range 6 {
		list = map[string]any{"type": "array", "minItems": int64(1000), "items": list}
	}
	v := fixture.Schema(t, fixture.WithSpec(list)).Versions[0]
	b := sample.New(v)
	if _, _, ok := b.Find(nil, nil); ok || !b.Exhausted() {
		t.Errorf("found = %t and exhausted = %t, want the search to give up", ok, b.Exhausted())
	}
}
