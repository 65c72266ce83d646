package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/fixture"
)

// vast uses up the search, for a witness of the enum's fault, before any later field is looked at.
const vast = `a: {type: object, required: [grid], properties: {
  fault: {type: string, enum: [a, bb], maxLength: 1},
  grid: {type: array, minItems: 1000, items: {type: array, minItems: 1000, items: {type: array, minItems: 1000, items: {type: integer}}}}}}`

func TestTheSearchLimitHidesNoErrorThatNeedsNoSearch(t *testing.T) {
	const two = "properties: {a: {type: string, default: x}, b: {type: string, default: x}}"
	for schema, want := range map[string]string{
		"{type: object, maxProperties: 1, additionalProperties: {type: integer, default: 1, x-kubernetes-validations: [{rule: self > 1}]}}": "default-invalid",
		"{type: object, default: {}, " + two + ", x-kubernetes-validations: [{rule: '!has(self.a) || self.a != self.b'}]}":                  "default-invalid",
		"{type: object, " + two + ", x-kubernetes-validations: [{rule: '!has(self.a) || !has(self.b)'}]}":                                   "default-conflict",
		"{type: object, " + two + ", oneOf: [{required: [a]}, {required: [b]}]}":                                                            "default-conflict",
		"{type: object, required: [a], properties: {a: {type: string}}, not: {required: [a]}}":                                              "schema-alternatives-impossible",
		"{type: string, pattern: '^[a-f]{40}$', maxLength: 9}":                                                                              "schema-bounds-impossible",
		"{type: integer, x-kubernetes-validations: [{rule: self > 5}, {rule: self < 3}]}":                                                   "cel-rules-impossible",
	} {
		found := checksOf(engine.New(engine.Options{}).Check(fixture.Decode(t, fixture.Fragment(t, vast+"\nz: "+schema))))
		if !strings.Contains(found, "warning[search-limit]") || !strings.Contains(found, fmt.Sprintf("error[%s]", want)) {
			t.Errorf("%s: got %s, want the limit and %s", schema, found, want)
		}
	}
}

func TestTheSearchStopsWhenTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p := &pass.Pass{Context: ctx, CRD: schema.Of(fixture.Decode(t, fixture.Fragment(t, "a: {type: string}")))}
	p.Run(&pass.Check{Run: func(p *pass.Pass) {
		b := p.Builder(p.CRD.Versions[0])
		_, _, before := b.Find(nil, nil)
		cancel()
		_, _, after := b.Find(nil, nil)
		if !before || after || !b.Proofs.Exhausted() {
			t.Errorf("found an object before the end: %t, and after it: %t", before, after)
		}
		for _, n := range p.Nodes() {
			t.Errorf("%s is visited after the end", n.Label())
		}
	}})
}
