package rules

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/test/fixture"
	"github.com/crdguard/crdguard/test/seeded"
)

var conditions = []string{
	"has(self.mode)", "self.mode == 'A'", "self.mode != 'B'", "self.mode in ['B', 'C']",
	"has(self.size)", "self.size > 1", "self.size == 0", "has(self.ready)", "self.ready",
}

func randomRule(random *rand.Rand, depth int) string {
	if depth == 0 {
		return conditions[random.IntN(len(conditions))]
	}
	forms := []string{"(%s && %s)", "(%s && !(%s))", "(%s || %s)", "((%s) == (%s))", "(!(%s) || %s)"}
	return fmt.Sprintf(forms[random.IntN(len(forms))], randomRule(random, random.IntN(depth)), randomRule(random, random.IntN(depth)))
}

// validValues tries every value of the schema in the test below.
func validValues(n *schema.Node) (valid []map[string]any) {
	for _, mode := range []any{nil, "A", "B", "C"} {
		for _, size := range []any{nil, int64(0), int64(1), int64(2)} {
			for _, ready := range []any{nil, false, true} {
				value := map[string]any{"mode": mode, "size": size, "ready": ready}
				maps.DeleteFunc(value, func(_ string, field any) bool { return field == nil })
				if len(new(celrule.Runner).Run(n, value, nil)) == 0 {
					valid = append(valid, value)
				}
			}
		}
	}
	return valid
}

func TestProofsAgreeWithTryingEveryValue(t *testing.T) {
	const fields = "mode: {type: string, enum: [A, B, C]}, size: {type: integer, minimum: 0, maximum: 2}, ready: {type: boolean}"
	random := rand.New(rand.NewPCG(seeded.First+1, 2))
	counts := map[string]int{}
	for range 400 {
		fragment := "{type: object, properties: {" + fields + "}, " + validations(randomRule(random, 3), randomRule(random, 2), randomRule(random, 2)) + "}"
		c := fixture.Schema(t, fixture.Fragment(t, fragment))
		valid := validValues(c.Versions[0].Root().Property("spec"))
		found := map[string]string{}
		for _, f := range pass.Run(c, provingChecks...) {
			found[f.Check] = f.Cause
			counts[f.Check]++
		}
		_, impossible := found[rulesImpossible.Name]
		_, empty := found[onlyEmpty.Name]
		if impossible != (len(valid) == 0) || empty != (len(valid) == 1 && len(valid[0]) == 0) {
			t.Errorf("%s\ngot %v, and the valid values are %v", fragment, found, valid)
		}
		usesUnusable := func(value map[string]any) bool {
			return strings.Contains(found[enumUnusable.Name], fmt.Sprintf(`"%v"`, value["mode"]))
		}
		if slices.ContainsFunc(valid, usesUnusable) {
			t.Errorf("%s\ngot %v, and the valid values are %v", fragment, found, valid)
		}
	}
	if counts[rulesImpossible.Name] == 0 || counts[enumUnusable.Name] == 0 {
		t.Errorf("too few kinds of finding were tried: %v", counts)
	}
}
