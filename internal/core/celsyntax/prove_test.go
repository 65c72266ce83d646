package celsyntax_test

import (
	"fmt"
	"testing"

	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestRulesThatNeverHold(t *testing.T) {
	const spec = `
type: object
required: [kind]
x-kubernetes-validations: [{rule: "%s"}]
properties:
  kind: {type: string, enum: [A, B]}
  name: {type: string, maxLength: 9}
  size: {type: integer, minimum: 1, x-kubernetes-validations: [{rule: self < 5}]}
  tags: {type: array, maxItems: 9, items: {type: string, maxLength: 9}}`
	for rule, never := range map[string]bool{
		"self.kind == 'C'":                     true,
		"self.kind != 'A' && self.kind != 'B'": true,
		"!has(self.kind)":                      true,
		"!has(self.name) && self.name == 'a'":  true,
		"self.name == 'a' && self.name == 'b'": true,
		"self.name.size() > 9":                 true,
		"self.size < 1":                        true,
		"self.size > 4":                        true,
		"self.tags.exists(t, t.size() > 9)":    true,
		"self.tags.all(t, t == 'a') && self.tags.exists(t, t == 'b')":    true,
		"self.tags.all(t, t == 'a') && self.tags.all(t, t == 'b')":       false,
		"self.tags.exists(t, t == 'a') && self.tags.exists(t, t == 'b')": false,
		"self.size > 3":                      false,
		"self.kind != oldSelf.kind && false": false,
		"self.name.lowerAscii() == 'a'":      false,
	} {
		v := fixture.Schema(t, fixture.Fragment(t, fmt.Sprintf(spec, rule))).Versions[0]
		var prover celsyntax.Prover
		if got := prover.NeverHold(v, v.Root().Property("spec"), v.Rules()...); got != never {
			t.Errorf("`%s`: got %t, want %t", rule, got, never)
		}
	}
}
