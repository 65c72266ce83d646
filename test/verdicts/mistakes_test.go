package verdicts_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestMistakesThatTheServerAccepts(t *testing.T) {
	s := newServer(t)
	// This comes first, while the server has no CRD.
	t.Run("every built-in name is known", s.testBuiltInNames)
	t.Run("the dropped keys are those that the server drops", s.testDroppedKeys)
	t.Run("witnesses in every shape", func(t *testing.T) {
		var manifests []map[string]any
		for _, field := range slices.Sorted(maps.Keys(fixture.FaultyFields)) {
			for _, shape := range fixture.Shapes(field) {
				manifests = append(manifests, inOwnGroup(fixture.Fragment(t, shape.Fragment), len(manifests)))
			}
		}
		s.sendWitnesses(t, manifests, len(manifests))
	})
	t.Run("subresources fail on their witnesses", s.testSubresources)
}

func (s *server) testBuiltInNames(t *testing.T) {
	lists, err := discovery.NewDiscoveryClientForConfigOrDie(s.config).ServerPreferredResources()
	if err != nil || len(lists) == 0 {
		t.Fatalf("got %d groups and the error %v", len(lists), err)
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			for _, name := range append(resource.ShortNames, resource.Name, resource.SingularName) {
				manifest := fixture.Fragment(t, fmt.Sprintf("spec: {names: {kind: Widget, plural: widgets, shortNames: [%q]}}", name))
				if !slices.ContainsFunc(s.engine.Check(s.decode(t, manifest)), func(f check.Finding) bool { return f.Check == "names-hidden-by-built-in" }) {
					t.Errorf("%q of %s %s is not known", name, list.GroupVersion, resource.Name)
				}
			}
		}
	}
}

func (s *server) testDroppedKeys(t *testing.T) {
	manifest := fixture.Fragment(t, `
spec:
  preserveUnknownFields: false
  names: {kind: Widget, plural: widgets, singular: "", categories: [], shortNames: []}
  versions:
  - name: v1
    served: false
    storage: true
    deprecated: false
    subresources: {status: {}}
    additionalPrinterColumns: [{name: A, type: string, jsonPath: .a, priority: 0}]
    schema:
      openAPIV3Schema:
        type: object
        required: []
        properties:
          a: {type: string, description: "", nullable: false, default: "", minLength: 0}
          b: {type: array, items: {type: integer, minimum: 0, exclusiveMinimum: false, enum: [0]}}
          nullable: {type: object, default: {}, properties: {}, x-kubernetes-validations: []}
          d: {type: object, additionalProperties: {type: boolean, default: false, nullable: false}}
          e: {type: object, properties: {f: {type: string}}, anyOf: [{required: []}, {properties: {f: {}}}]}`)
	stored, err := s.crds().Create(t.Context(), &unstructured.Unstructured{Object: manifest}, dryRun)
	if err != nil {
		t.Fatal(err)
	}
	want := missingFrom(stored.Object, manifest["spec"], fieldpath.Pointer{"spec"})
	slices.SortFunc(want, slices.Compare)
	if got := schema.Of(s.decode(t, manifest)).DroppedKeys; len(want) == 0 || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// missingFrom returns the places at and below a value of a manifest that the stored object lacks.
func missingFrom(stored map[string]any, value any, at fieldpath.Pointer) (missing []fieldpath.Pointer) {
	if _, found := at.Get(stored); !found {
		return []fieldpath.Pointer{at}
	}
	switch container := value.(type) {
	case map[string]any:
		for key, element := range container {
			missing = append(missing, missingFrom(stored, element, at.Key(key))...)
		}
	case []any:
		for i, item := range container {
			missing = append(missing, missingFrom(stored, item, at.Index(i))...)
		}
	}
	return missing
}

func (s *server) testSubresources(t *testing.T) {
	fails := map[string]func(error) bool{"scale": apierrors.IsInternalError, "status": apierrors.IsNotFound}
	var manifests []map[string]any
	for _, c := range fixture.Cases(t) {
		if strings.HasPrefix(c.Name, "subresource-") {
			manifests = append(manifests, inOwnGroup(c.Manifest(t, "crd"), 1000+len(manifests)))
		}
	}
	s.install(t, manifests)
	tried := 0
	for _, manifest := range manifests {
		c := s.decode(t, manifest)
		for _, f := range s.engine.Check(c) {
			if f.Witness == nil || !strings.HasPrefix(f.Check, "subresource-") {
				continue
			}
			tried++
			subresource, objects := strings.Split(f.Check, "-")[1], s.objects(c, f.Version)
			created, err := objects.Create(t.Context(), &unstructured.Unstructured{Object: f.Witness}, metav1.CreateOptions{})
			if err != nil {
				t.Fatal(err)
			}
			if _, err := objects.Get(t.Context(), created.GetName(), metav1.GetOptions{}, subresource); !fails[subresource](err) {
				t.Errorf("%s: reading /%s gave the error %v", f.Check, subresource, err)
			}
		}
	}
	if tried != 3 {
		t.Errorf("tried %d witnesses, want 3", tried)
	}
}
