package celsyntax_test

import (
	"fmt"
	"testing"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestOnlyGuards(t *testing.T) {
	const fragment = `{type: object, x-kubernetes-validations: [{rule: %q}, {rule: %q}],
		properties: {a: {type: integer}, b: {type: integer}, l: {type: array, items: {type: object, properties: {a: {type: integer}}}}}}`
	for _, test := range []struct {
		old, next string
		want      bool
	}{
		{"self.a > 1", "has(self.a) && self.a > 1", true},
		{"self.a > self.b", "!has(self.b) || has(self.a) && self.a > self.b", true},
		{"has(self.b) && self.a > 1 && self.b > 1", "has(self.b) && has(self.a) && self.a > 1 && self.b > 1", true},
		{"self.l.all(e, e.a > 1)", "!has(self.l) || self.l.all(e, has(e.a) && e.a > 1)", true},
		{"self.l[1].a > 1", "size(self.l) > 1 && self.l[1].a > 1", true},
		{"self.a + 1 > 1", "(has(self.a) ? self.a : 0) + 1 > 1", true},

		{"self.a > 1", "has(self.b) && self.a > 1", false},
		{"self.a > 1", "has(self.a) && self.a > 2", false},
		{"self.a > 1", "!has(self.a) && self.a > 1", false},
		{"!(self.a > 1)", "!(has(self.a) || self.a > 1)", false},
		{"self.a > 1 && self.b > 1", "has(self.a) && self.a > 1", false},
		{"self.a > 1 || self.b > 1", "has(self.a) && (self.a > 1 || self.b > 1)", false},
		{"(has(self.b) ? self.a : 2) > 1", "has(self.a) && (has(self.b) ? self.a : 2) > 1", false},
		{"self.l.all(e, self.a > 1)", "has(self.a) && self.l.all(e, self.a > 1)", false},
		{"self.?a.orValue(2) > 1", "has(self.a) && self.?a.orValue(2) > 1", false},
		{"self.l[0].a > 1", "size(self.l) > 1 && self.l[0].a > 1", false},
		{"self.a + 1 > 1", "(has(self.b) ? self.a : 0) + 1 > 1", false},
	} {
		rules := fixture.Schema(t, fixture.Fragment(t, fmt.Sprintf(fragment, test.old, test.next))).Versions[0].Rules()
		old, next := celsyntax.Analyze(rules[0], celrule.Test(rules[0])), celsyntax.Analyze(rules[1], celrule.Test(rules[1]))
		if got := next.OnlyGuards(old); got != test.want {
			t.Errorf("%s to %s: got %t", test.old, test.next, got)
		}
	}
}
