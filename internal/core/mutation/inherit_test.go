package mutation_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdguard/crdguard/internal/core/mutation"
)

func TestInherit(t *testing.T) {
	inheritance := mutation.Inheritance{Labels: []string{"team", "tier"}, Annotations: []string{"example.com/owner"}}
	namespace := parse(t, "metadata: {labels: {team: shop, unlisted: x}, annotations: {example.com/owner: alice, team: x}}")
	full := "annotations: {big: " + strings.Repeat("x", 256<<10-10) + "}"

	for name, test := range map[string]struct {
		before, want string
		warns        bool
	}{
		"no metadata":      {before: "{}", want: "metadata: {labels: {team: shop}, annotations: {example.com/owner: alice}}"},
		"own values win":   {before: "metadata: {labels: {team: ''}}", want: "metadata: {labels: {team: ''}, annotations: {example.com/owner: alice}}"},
		"no room":          {before: "metadata: {" + full + "}", want: "metadata: {labels: {team: shop}, " + full + "}", warns: true},
		"labels is no map": {before: "metadata: {labels: 1}", want: "metadata: {labels: 1, annotations: {example.com/owner: alice}}"},
	} {
		t.Run(name, func(t *testing.T) {
			before := parse(t, test.before)
			result := inheritance.Inherit(before, namespace)
			if diff := cmp.Diff(parse(t, test.want), applied(before, result)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
			if warns := len(result.Warnings) > 0; warns != test.warns {
				t.Errorf("warnings: %q", result.Warnings)
			}
		})
	}
}
