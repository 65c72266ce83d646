package verdicts_test

import (
	"slices"
	"testing"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/rules"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestSuggestedBoundsMakeTheServerAccept(t *testing.T) {
	s := newServer(t)
	t.Run("cases", func(t *testing.T) {
		var manifests []map[string]any
		for _, c := range fixture.Cases(t) {
			manifests = append(manifests, c.Manifest(t, "crd"))
		}
		s.applySuggestedBounds(t, append(manifests, fixture.Fragment(t, nestedWithDefault)), 3)
	})
	t.Run("corpus without its bounds", func(t *testing.T) {
		manifests := fixture.Corpus(t, "crds")
		for _, manifest := range manifests {
			s.stripBounds(t, manifest)
		}
		s.applySuggestedBounds(t, manifests, 15)
	})
}

// nestedWithDefault needs bounds that leave room for a default and a minimum.
const nestedWithDefault = `
groups:
  type: array
  minItems: 20
  items:
    type: object
    additionalProperties:
      type: array
      default: [a, b, c, d, e, f, g, h, i, j]
      items: {type: string}
      x-kubernetes-validations:
      - rule: self.all(a, self.exists_one(b, a == b))
`

func schemaAt(manifest map[string]any, at fieldpath.Pointer) map[string]any {
	value, _ := at.Get(manifest)
	keywords, _ := value.(map[string]any)
	return keywords
}

func (s *server) stripBounds(t *testing.T, manifest map[string]any) {
	t.Helper()
	for _, v := range schema.Of(s.decode(t, manifest)).Versions {
		for _, n := range v.Root().Walk() {
			delete(schemaAt(manifest, v.NodeAt(n)), n.Sized()[1])
		}
	}
}

func (s *server) applySuggestedBounds(t *testing.T, manifests []map[string]any, atLeast int) {
	t.Helper()
	corrected := 0
	for _, manifest := range manifests {
		c := s.decode(t, manifest)
		if !slices.ContainsFunc(refusals(t, s.engine, manifest), func(f check.Finding) bool { return f.Check == rules.OverBudget.Name }) {
			continue
		}
		if s.tryCRD(t, manifest) == nil {
			t.Errorf("%s: the API server accepts it as it is", c.Name())
		}
		for _, cost := range s.engine.Costs(c) {
			if cost.Advice == nil {
				continue
			}
			for _, bound := range cost.Advice.Bounds {
				for _, version := range cost.Versions {
					schemaAt(manifest, schema.Of(c).Version(version).At().Key(bound.At[3:]...))[bound.Keyword] = bound.Value
				}
			}
		}
		if err := s.tryCRD(t, manifest); err != nil {
			t.Errorf("%s: refused with the suggested bounds: %.2000v", c.Name(), err)
		}
		corrected++
	}
	if t.Logf("corrected %d CRDs", corrected); corrected < atLeast {
		t.Errorf("want at least %d", atLeast)
	}
}
