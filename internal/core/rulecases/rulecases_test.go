package rulecases_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/crdguard/crdguard/internal/core/rulecases"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestEachRuleIsPassedAndBrokenAlone(t *testing.T) {
	v := fixture.Schema(t, fixture.Fragment(t, `
subresources: {status: {}}
openAPIV3Schema:
  type: object
  properties:
    spec:
      type: object
      properties:
        min: {type: integer}
        max: {type: integer}
        zone: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == oldSelf, message: zone is fixed}]}
        never: {type: integer, minimum: 1, x-kubernetes-validations: [{rule: self > 0}]}
      x-kubernetes-validations:
      - {rule: '!has(self.min) || has(self.max)', message: min needs max}
      - {rule: '!has(self.min) || !has(self.max) || self.min <= self.max', messageExpression: "'min is above ' + string(self.max)"}
    status:
      type: object
      properties: {ready: {type: integer, x-kubernetes-validations: [{rule: self >= 0}]}}`)).Versions[0]
	var refusals []string
	passes := 0
	for _, c := range rulecases.Cases(t.Context(), v, v.Rules()) {
		if c.Refuses {
			refusals = append(refusals, fmt.Sprintf("%s (update: %t, status: %t)", c.Message, c.Before != nil, c.OnStatus))
		} else {
			passes++
		}
	}
	want := []string{
		"min needs max (update: false, status: false)", "min is above 1 (update: false, status: false)",
		"zone is fixed (update: true, status: false)", "failed rule: self >= 0 (update: false, status: true)",
	}
	if !slices.Equal(refusals, want) || passes != len(v.Rules()) {
		t.Errorf("got %d passes and the refusals %q", passes, refusals)
	}
}
