package verdicts_test

import (
	"testing"

	"github.com/crdguard/crdguard/test/fixture"
)

// Each of these has a shape of a fault that no case has, and gets at least one witness.
var ruleFaults = []string{
	`f: {type: string, pattern: '^.+/.+$', x-kubernetes-validations: [{rule: "self.split('/')[2] != 'x'"}]}`,
	`{type: object, required: [f], properties: {f: {type: string}}, x-kubernetes-validations: [{rule: "quantity(self.f).isInteger()"}]}`,
	`f: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: "url(self).getScheme() == 'https'"}]}`,
	`f: {type: string, x-kubernetes-validations: [{rule: "timestamp(self).getFullYear() > 1"}]}`,
	`f: {type: string, oneOf: [{format: date-time}, {format: date}], x-kubernetes-validations: [{rule: self == oldSelf}]}`,
	`f: {type: string, default: a, nullable: true, x-kubernetes-validations: [{rule: self == oldSelf}]}`,
	`{type: object, x-kubernetes-validations: [{rule: self.g == oldSelf.g}],
	  properties: {f: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}, g: {type: string}}}`,
	`{type: object, oneOf: [{required: [f]}, {required: [g]}],
	  properties: {f: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}, g: {type: string}}}`,
	`{type: object, required: [mode], x-kubernetes-validations: [{rule: "has(self.f) == (self.mode == 'A')"}],
	  properties: {mode: {type: string, enum: [A, B]}, f: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}}}`,
	`openAPIV3Schema: {type: object, properties: {spec: {type: object, required: [f],
	  properties: {f: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}}}}}`,
	`{type: object, allOf: [{properties: {a: {properties: {size: {maximum: 3}}}}}],
	  properties: {a: {type: object, properties: {size: {type: integer, default: 5}}}}}`,
	`f: {type: object, additionalProperties: {type: string}, x-kubernetes-validations: [{rule: "size(self) == 0"}]}`,
	`f: {type: array, minItems: 1, maxItems: 9, items: {type: integer, minimum: 1}, x-kubernetes-validations: [{rule: "self.all(x, x < 0)"}]}`,
	`f: {type: array, items: {type: string}, default: [a, "'b'"]}`,
}

func TestWitnessesOfFaultsInRulesAndDefaults(t *testing.T) {
	s := newServer(t)
	var manifests []map[string]any
	for i, fragment := range ruleFaults {
		manifest := inOwnGroup(fixture.Fragment(t, fragment), i)
		hasWitness := false
		for _, f := range s.engine.Check(s.decode(t, manifest)) {
			hasWitness = hasWitness || f.Witness != nil && f.Check != "default-not-applied" && f.Check != "default-skipped-by-null"
		}
		if !hasWitness {
			t.Errorf("no witness for %s", fragment)
		}
		manifests = append(manifests, manifest)
	}
	s.sendWitnesses(t, manifests, len(ruleFaults))
}
