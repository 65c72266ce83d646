package verdicts_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestVerdictsAreTheServers(t *testing.T) {
	s := newServer(t)
	t.Run("its own release", func(t *testing.T) {
		for name, compare := range map[string]func(*testing.T){
			"CRDs":                               s.compareOnCRDs,
			"objects":                            s.compareOnObjects,
			"writes":                             s.compareOnWrites,
			"recorded inputs":                    s.compareOnRecordedInputs,
			"cost estimates":                     s.compareOnCostEstimates,
			"string searches":                    s.compareOnStringSearches,
			"fields that an old release ignores": s.compareOnIgnoredFields,
			"a root field items":                 s.compareOnRootItems,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel() // Most of them wait for the server to serve their CRDs.
				compare(t)
			})
		}
	})
	// An earlier server does not tell its clients what it emulates.
	if s.engine.Release.AtLeast(33) {
		t.Run("an emulated release", s.compareWhileEmulating)
	}
}

func (s *server) compareOnCRDs(t *testing.T) {
	manifests := []map[string]any{
		fixture.Fragment(t, "name: {type: string, maxLenght: 3}"),
		fixture.Fragment(t, "names: {type: array, items: {type: string, maxLenght: 3}}"),
		fixture.Fragment(t, "names: {type: object, additionalProperties: {type: object, properties: {a: {typ: string, type: string}}}}"),
		fixture.Fragment(t, "name: {type: string, maxLength: many}"),
		fixture.Fragment(t, "{type: object, required: [on]}"),
		fixture.Fragment(t, "port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^a'}"),
		fixture.Fragment(t, "port: {x-kubernetes-int-or-string: true, anyOf: [{type: string}, {type: integer}]}"),
		fixture.Fragment(t, "size: {type: integer, minimum: -9223372036854775808, default: 1}"),
		fixture.Fragment(t, "size: {type: integer, minimum: 0.5, default: 0}"),
		fixture.Fragment(t, "size: {type: integer, format: int32, default: 4294967295, x-kubernetes-validations: [{rule: 'self.a'}]}"),
		fixture.Fragment(t, "open: {x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: integer, x-kubernetes-validations: [{rule: self > 0}]}}}"),
		fixture.Fragment(t, "open: {type: array, items: {x-kubernetes-preserve-unknown-fields: true}, x-kubernetes-validations: [{rule: 'true'}]}"),
		// Releases differ in how long they take a name to be.
		fixture.Fragment(t, `openAPIV3Schema: {type: object, x-kubernetes-validations: [{rule: "self.metadata.name.matches('`+strings.Repeat("a?", 99)+`')"}]}`),
	}
	for _, c := range fixture.Cases(t) {
		manifests = append(manifests, c.Manifest(t, "crd"), c.Manifest(t, "fixed"))
	}
	for seed := range 400 {
		g := fixture.NewGenerator(seed)
		g.Faults = 0.08
		manifests = append(manifests, fixture.WithSpec(g.Object(2)))
	}
	for _, manifest := range manifests {
		s.compareOnCRD(t, manifest)
	}
}

func (s *server) compareOnObjects(t *testing.T) {
	var manifests, specs []map[string]any
	for seed := 0; len(manifests) < 80; seed++ {
		spec := fixture.NewGenerator(seed).Object(3)
		if manifest := inOwnGroup(fixture.WithSpec(spec), seed); len(schema.Of(s.decode(t, manifest)).Versions[0].Root().Walk()) > 4 && s.tryCRD(t, manifest) == nil {
			manifests, specs = append(manifests, manifest), append(specs, spec)
		}
	}
	s.install(t, manifests)
	g, accepted := fixture.NewGenerator(0), 0
	for i, manifest := range manifests {
		c := s.decode(t, manifest)
		for range 15 {
			object := fixture.Widget("w", g.Value(specs[i], 0.02))
			object["apiVersion"] = schema.Of(c).Versions[0].APIVersion()
			outcome, findings := s.engine.Object(c, runtime.DeepCopyJSON(object), nil)
			stored, err := s.objects(c, "v1").Create(t.Context(), &unstructured.Unstructured{Object: object}, dryRun)
			if (len(findings) > 0) != (err != nil) || err == nil && !jsonvalue.Equal(stored.Object["spec"], outcome.Stored["spec"]) {
				t.Errorf("got %s and %+v, and from the API server %v and %v\nobject %s\nschema %s",
					text.ShowWhole(outcome.Stored["spec"]), findings, stored, err, text.ShowWhole(object["spec"]), text.ShowWhole(specs[i]))
			}
			if err == nil {
				accepted++
			}
		}
	}
	if accepted < 200 {
		t.Errorf("only %d objects were accepted", accepted)
	}
}
