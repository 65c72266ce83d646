package apiserver_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	servervalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/equality"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/test/fixture"
)

// The tests in this file hold each fast path to the API server's own code, so that an upgrade of
// Kubernetes cannot make the two drift apart unnoticed.

func TestNewestReleaseIsTheLinkedOne(t *testing.T) {
	if got, want := environment.DefaultCompatibilityVersion().String(), (schema.NewestRelease - 1).String(); got != want {
		t.Errorf("the linked API server offers new rules the CEL of %s, want %s; update NewestRelease", got, want)
	}
}

func generatedManifests(count int, faults float64) (manifests []map[string]any) {
	for seed := range count {
		g := fixture.NewGenerator(seed)
		g.Faults = faults
		manifests = append(manifests, fixture.WithSpec(g.Object(3)))
	}
	return manifests
}

func onBothSets(t *testing.T, faults float64, test func(*testing.T, map[string]any)) {
	t.Helper()
	for name, manifests := range map[string]func(*testing.T) []map[string]any{
		"generated": func(*testing.T) []map[string]any { return generatedManifests(300, faults) },
		"corpus":    func(t *testing.T) []map[string]any { return fixture.Corpus(t, "crds") },
	} {
		t.Run(name, func(t *testing.T) {
			for _, manifest := range manifests(t) {
				test(t, manifest)
			}
		})
	}
}

func TestDecodingAgreesWithUpstream(t *testing.T) {
	onBothSets(t, 0.1, func(t *testing.T, manifest map[string]any) {
		encoded, _ := json.Marshal(manifest)
		want := &apiextensionsv1.CustomResourceDefinition{}
		if err := utiljson.Unmarshal(encoded, want); err != nil {
			t.Fatal(err)
		}
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(want)
		c := fixture.Schema(t, manifest)
		if !equality.Semantic.DeepEqual(c.Definition, want) {
			t.Errorf("decoded differently (-want +got):\n%s", cmp.Diff(want, c.Definition, cmpopts.EquateEmpty()))
		}
		for i, v := range c.Versions {
			var internal apiextensions.JSONSchemaProps
			if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(want.Spec.Versions[i].Schema.OpenAPIV3Schema, &internal, nil); err != nil {
				t.Fatal(err)
			}
			if whole, err := structuralschema.NewStructural(&internal); v.Usable() != (err == nil) || err == nil && !reflect.DeepEqual(whole, &v.Root().Structural) {
				t.Errorf("converted differently, with error %v (-want +got):\n%s", err, cmp.Diff(whole, &v.Root().Structural))
			}
		}
	})
}

func TestCompilationAndCostAgreeWithUpstream(t *testing.T) {
	onBothSets(t, 0.03, func(t *testing.T, manifest map[string]any) {
		for _, v := range schema.DistinctSchemas(fixture.Schema(t, manifest).Versions) {
			if v.Structural() {
				internal := v.Internal()
				compareRules(t, v.Root(), internal, servervalidation.RootCELContext(internal))
			}
		}
	})
}

func compareRules(t *testing.T, n *schema.Node, s *apiextensions.JSONSchemaProps, context *servervalidation.CELSchemaContext) {
	t.Helper()
	// Like the API server, this asks for no other node's type: that can panic.
	if len(n.Rules) > 0 {
		compareOwnRules(t, n, context)
	}
	for _, child := range n.Children {
		below := s.Properties[child.Name]
		compareRules(t, child, &below, context.ChildPropertyContext(&below, child.Name))
	}
	if n.Item != nil {
		compareRules(t, n.Item, s.Items.Schema, context.ChildItemsContext(s.Items.Schema))
	}
	if n.MapValue != nil {
		compareRules(t, n.MapValue, s.AdditionalProperties.Schema, context.ChildAdditionalPropertiesContext(s.AdditionalProperties.Schema))
	}
}

func compareOwnRules(t *testing.T, n *schema.Node, context *servervalidation.CELSchemaContext) {
	t.Helper()
	info, err := context.TypeInfo()
	if err != nil {
		return
	}
	results, err := cel.Compile(info.Schema, info.DeclType, celrule.CallCostLimit,
		environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()), cel.NewExpressionsEnvLoader())
	for i, r := range n.Rules {
		refused := err != nil || results[i].Program == nil
		if got := celrule.Test(r).Err != nil || celrule.Test(r).TooNew != nil; got != refused {
			t.Fatalf("%s: refused = %t (%v), want %t", r.Rule, got, celrule.Test(r).Err, refused)
		}
		if refused {
			continue
		}
		want := results[i]
		if context.MaxCardinality != nil {
			want.MaxCardinality = *context.MaxCardinality
		}
		cost, _ := celrule.Estimate(r, celrule.Test(r), nil)
		if runs, _ := celrule.Runs(r, nil); cost != want.MaxCost || runs != want.MaxCardinality || celrule.Test(r).UsesOldSelf != want.UsesOldSelf {
			t.Errorf("%s at %s: cost %d and %d runs, want %d and %d", r.Rule, n.Field(), cost, runs, want.MaxCost, want.MaxCardinality)
		}
	}
}

// comparison compares both walkers with the API server's validators on one object, and reports whether it is valid.
type comparison func(object, old map[string]any) bool

func newComparison(t *testing.T, v *schema.Version) comparison {
	t.Helper()
	root := v.Root()
	schemaValidator, _, err := validation.NewSchemaValidator(v.Internal())
	if err != nil {
		t.Fatal(err)
	}
	ruleValidator := cel.NewValidator(&root.Structural, true, celrule.CallCostLimit)
	// A loop over a map's keys that ends early costs what their random order makes it cost.
	steadyCost := !slices.ContainsFunc(v.Rules(), func(r *schema.Rule) bool { return strings.Contains(r.Rule, ".all(k, ") })
	return func(object, old map[string]any) bool {
		_, _ = root.Prune(object)
		root.ApplyDefaults(object)
		errs := slices.Concat(validation.ValidateCustomResource(nil, object, schemaValidator),
			objectmeta.Validate(t.Context(), nil, object, &root.Structural, false), listtype.ValidateListSetsAndMaps(nil, &root.Structural, object))
		describe := func() string {
			return fmt.Sprintf("object %s\nschema %.3000s", text.ShowWhole(object), text.ShowWhole(v.Schema))
		}
		if got := root.Violations(object); (len(got) > 0) != (len(errs) > 0) {
			t.Fatalf("got %d violations, and upstream %v\n%s", len(got), errs, describe())
		}
		if len(errs) > 0 {
			return false
		}
		var previous any
		if old != nil {
			previous = old
		}
		errs, left := ruleValidator.Validate(t.Context(), nil, nil, object, previous, celrule.RequestCostLimit)
		exact := &celrule.Runner{Exact: true}
		for _, runner := range []*celrule.Runner{{}, exact} {
			if got := runner.Run(root, object, previous); len(got) != len(errs) {
				t.Fatalf("got %d broken rules, and upstream %v\n%s", len(got), errs, describe())
			}
		}
		if spent := uint64(celrule.RequestCostLimit - left); steadyCost && len(errs) == 0 && exact.Counted != spent {
			t.Fatalf("counted a cost of %d, and upstream %d\n%s", exact.Counted, spent, describe())
		}
		return len(errs) == 0
	}
}

func compiles(v *schema.Version) bool {
	return v.Structural() && !slices.ContainsFunc(v.Rules(), func(r *schema.Rule) bool { return celrule.Test(r).Err != nil })
}

func TestWalkersAgreeWithUpstreamOnGeneratedObjects(t *testing.T) {
	valid, invalid := 0, 0
	for seed := range 400 {
		g := fixture.NewGenerator(seed)
		spec := g.Object(3)
		v := fixture.Schema(t, fixture.WithSpec(spec)).Versions[0]
		if !compiles(v) {
			continue
		}
		compare := newComparison(t, v)
		var old map[string]any
		for range 30 {
			if object := fixture.Widget("w", g.Value(spec, 0.03)); compare(object, old) {
				valid, old = valid+1, object
			} else {
				invalid++
			}
		}
	}
	if valid < 1000 || invalid < 1000 {
		t.Errorf("only %d valid and %d invalid objects were compared", valid, invalid)
	}
}

func TestWalkersAgreeWithUpstreamOnTheCorpus(t *testing.T) {
	versions := map[string]*schema.Version{}
	for _, manifest := range fixture.Corpus(t, "crds") {
		c := fixture.Schema(t, manifest)
		for _, v := range c.Versions {
			versions[fmt.Sprint(v.APIVersion(), c.Definition.Spec.Names.Kind)] = v
		}
	}
	comparisons := map[*schema.Version]comparison{}
	for _, object := range slices.Concat(fixture.Corpus(t, "resources"), fixture.Corpus(t, "invalid-resources")) {
		if v := versions[fmt.Sprint(object["apiVersion"], object["kind"])]; v != nil {
			if comparisons[v] == nil {
				comparisons[v] = newComparison(t, v)
			}
			comparisons[v](object, nil)
			comparisons[v](object, object)
		}
	}
	if len(comparisons) < 100 {
		t.Errorf("objects of only %d kinds were compared", len(comparisons))
	}
}
